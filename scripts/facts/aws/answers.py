"""What the provider answers when each type is given one word to import, and every call that it makes is refused."""

import re
from dataclasses import replace
from typing import NamedTuple

from policysvc.providers.generator.keys import errors_in, import_errors, plan_imports
from policysvc.providers.generator.provider import InstalledProvider

_PROBE_BLOCK = """
region                      = "us-east-1"
max_retries                 = 1
skip_credentials_validation = true
skip_metadata_api_check     = true
skip_requesting_account_id  = true
"""
# The provider crashes on these, and then answers nothing more.
_CRASHING = frozenset({"aws_datazone_glossary", "aws_default_vpc", "aws_sesv2_tenant_resource_association"})

_WORD = re.compile(r"probe\d+x")
_CALL = re.compile(r"operation error ([\w -]+): (\w+),")
_WANTS_ARN = re.compile(r"as (?:an )?ARN|arn: invalid prefix")
_PART = r"(?:<[\w -]+>|[\w-]+)"
_FORM = re.compile(
    rf"(?:expected|use:|format|form)(?: ID to be the form)? ['\"]?({_PART}(?:[/:,|+;#]{_PART})+)(?=['\"\s]|,? given|$)"
)


class Answer(NamedTuple):
    service: str = ""  # where it looked for the word, which it so took for a whole id
    operation: str = ""
    wants_arn: bool = False
    form: tuple[str, ...] = ()  # the parts of the id that it expects, with the separators between them


def answers(provider: InstalledProvider) -> dict[str, Answer]:
    words = {
        type_name: f"probe{number}x" for number, type_name in enumerate(provider.types) if type_name not in _CRASHING
    }
    asked = replace(provider, probe_block=_PROBE_BLOCK)
    # The log says which type an error is about, but has only its summary. The whole error is known by its word.
    by_word = {
        found[0]: error
        for error in sorted(errors_in(plan_imports(asked, words).output))
        if (found := _WORD.search(error))
    }
    errors = import_errors(asked, words) | {kind: by_word[word] for kind, word in words.items() if word in by_word}
    return {type_name: _answer(errors.get(type_name, "")) for type_name in provider.types}


def _answer(error: str) -> Answer:
    if call := _CALL.search(error):
        return Answer(call[1], call[2])
    form = None if " or " in error else _FORM.search(error)
    return Answer(
        wants_arn=bool(_WANTS_ARN.search(error)), form=tuple(re.split("([/:,|+;#])", form[1])) if form else ()
    )
