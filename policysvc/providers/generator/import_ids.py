"""Keys and import ids from the forms that a provider states when it is given a nonsense id to import."""

import json
import re
from collections.abc import Iterable, Mapping

from policysvc.model.errors import BadInput
from policysvc.providers.generator.provider import Facts, Printed, Provider
from policysvc.providers.generator.rows import PLACES, row_of_address

MARK = "probe0x"  # a name that nothing has
NONSENSE = f"/{MARK}/////////////////"
_LOGGED = re.compile(r'^\S+ \[ERROR\] vertex "(.*?)" error: (.*?)(?=^\d{4}-\S+ \[|\Z)', re.MULTILINE | re.DOTALL)
_PLAN = ("plan", "-json", "-input=false", "-generate-config-out=imported.tf")

_NAMED_GROUP = re.compile(r"\(\?P<(\w+)>[^)]*\)")
_PLACEHOLDER = r"\{\{?[\w -]+\}\}?|<[\w -]+>"
_FORM = re.compile(rf"(?:[\w./:-]*(?:{_PLACEHOLDER}))+(?:/[\w./-]*\w)?(?:[|,;#@][\w./:-]*(?:{_PLACEHOLDER}))*")
_BARE_FORM = re.compile(r"(?:expected|format)\W+(?:(?:as|of|is|format)\W+)*([\w-]+(?:[/:,|][\w-]+)+)", re.IGNORECASE)


def import_errors(provider: Provider, ids: Mapping[str, str]) -> dict[str, str]:
    """What the provider says when each type imports its id."""
    if provider.probe_block is None or not ids:
        return {}
    printed = plan_imports(provider, ids)
    logged = dict(_LOGGED.findall(printed.log))
    answers = {kind: logged[f"{kind}.probe"] for kind in sorted(ids) if f"{kind}.probe" in logged}
    if not answers and (errors := errors_in(printed.output)):
        raise BadInput(f"{provider.name} could not be asked for its ids, and may need settings. It said: {errors[0]}")
    return answers


def plan_imports(provider: Provider, ids: Mapping[str, str]) -> Printed:
    blocks = [f'provider "{provider.name}" {{\n{provider.probe_block}\n}}\n']
    blocks += [f"import {{\nto = {kind}.probe\nid = {json.dumps(ids[kind])}\n}}\n" for kind in sorted(ids)]
    return provider.terraform("".join(blocks), _PLAN)


def errors_in(json_lines: str) -> list[str]:
    diagnostics = (json.loads(line).get("diagnostic", {}) for line in json_lines.splitlines())
    return [f"{each['summary']} {each['detail']}".strip() for each in diagnostics if each.get("severity") == "error"]


def add_import_ids(provider: Provider, facts: Facts) -> None:
    facts.import_errors = import_errors(provider, dict.fromkeys(provider.types, NONSENSE))
    for type_name, error in facts.import_errors.items():
        names = [*provider.attributes(type_name), *PLACES]
        form = next(filter(None, (_over(names, form) for form in stated_forms(error))), None)
        if form is None:
            continue
        address = placeholders(form)
        row = facts.keys.get(type_name) or row_of_address(provider, type_name, address, "provider import id")
        for place in (PLACES.keys() & address) - provider.attributes(type_name).keys():
            form = form.replace(f"{{{place}}}", f"{{{PLACES[place]}}}")
        facts.keys[type_name] = (row or {"source": "provider import id"}) | {"import_id": form}


def stated_forms(error: str) -> list[str]:
    """The forms in an error, as templates. The one with the most parts is first, since the others leave some out."""
    text = _NAMED_GROUP.sub(r"{\1}", error.replace(MARK, ""))
    forms = [re.sub(_PLACEHOLDER, lambda found: f"{{{found[0].strip('{}<>')}}}", form) for form in _FORM.findall(text)]
    forms += [re.sub(r"[\w-]+", r"{\g<0>}", form) for form in _BARE_FORM.findall(text)]
    return sorted(forms, key=lambda form: -len(placeholders(form)))


def placeholders(form: str) -> list[str]:
    return re.findall(r"\{([^}]+)\}", form)


def _over(attributes: Iterable[str], form: str) -> str | None:
    """The form with each placeholder spelled as its attribute is, if all have one."""
    by_letters = {letters(name): name for name in attributes}
    if any(letters(name) not in by_letters for name in placeholders(form)):
        return None
    return re.sub(r"\{([^}]+)\}", lambda found: f"{{{by_letters[letters(found[1])]}}}", form)


def letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
