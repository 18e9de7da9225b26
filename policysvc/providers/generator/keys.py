"""Finds each type's keys and import id: in its identity schema, and in what a provider says of a nonsense id."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

from policysvc.model.errors import BadInput
from policysvc.providers.generator.provider import GeneratedFacts, InstalledProvider, Printed
from policysvc.providers.keys import ASSIGNED, LOCATING, NAME, Row

# Where a type has no argument of one of these names, the provider's configuration gives the value.
PLACES = {"account_id": "account", "subscription_id": "account", "project": "account", "region": "region"}

MARK = "probe0x"  # a name that nothing has
NONSENSE = f"/{MARK}/////////////////"
_LOGGED = re.compile(r'^\S+ \[ERROR\] vertex "(.*?)" error: (.*?)(?=^\d{4}-\S+ \[|\Z)', re.MULTILINE | re.DOTALL)
_PLAN = ("plan", "-json", "-input=false", "-generate-config-out=imported.tf")

_NAMED_GROUP = re.compile(r"\(\?P<(\w+)>[^)]*\)")
_PLACEHOLDER = r"\{\{?[\w -]+\}\}?|<[\w -]+>"
_FORM = re.compile(rf"(?:[\w./:-]*(?:{_PLACEHOLDER}))+(?:/[\w./-]*\w)?(?:[|,;#@][\w./:-]*(?:{_PLACEHOLDER}))*")
_BARE_FORM = re.compile(r"(?:expected|format)\W+(?:(?:as|of|is|format)\W+)*([\w-]+(?:[/:,|][\w-]+)+)", re.IGNORECASE)


def row_of_address(provider: InstalledProvider, type_name: str, address: Sequence[str], source: str) -> Row | None:
    """Make a row of keys from the attributes that address an object.

    It is None unless a configuration sets the whole address. An id that is computed may still be made from a name.
    """
    arguments = provider.arguments(type_name)
    own = [name for name in address if name in arguments]
    if not own or any(name not in arguments and name not in PLACES for name in address):
        return None
    if "region" in address and "region" not in own:
        return None
    # A name in a location needs a cloud whose locations we know. Any other key takes the location as one more part.
    if NAME in own and not set(own) & {*LOCATING, *PLACES}:
        within = [name for name in own if name != NAME]
        scope = "parent" if within else "account"
        return {"what": NAME, "key": NAME, "scope": scope, "within": ",".join(within), "source": source}
    key = ",".join(key_part(provider, type_name, name) for name in own)
    is_anchored = any(arguments[name] for name in own)
    return {"what": "identity", "key": key, "scope": "account", "source": source} if is_anchored else None


def key_part(provider: InstalledProvider, type_name: str, name: str) -> str:
    """Write one part of a key. Two objects that leave out a place share it; two that leave out an id do not."""
    attribute = provider.attributes(type_name)[name]
    is_shared = name in (*LOCATING, *PLACES) or not attribute.get("computed")
    return f"{name}?" if attribute.get("optional") and is_shared else name


def assigned(source: str) -> Row:
    return {"what": "id", "scope": ASSIGNED, "source": source}


def add_identity_schemas(provider: InstalledProvider, facts: GeneratedFacts) -> None:
    for type_name in provider.types:
        if row := row_of_address(provider, type_name, sorted(provider.identity(type_name)), "provider identity schema"):
            facts.keys[type_name] = row


def import_errors(provider: InstalledProvider, ids: Mapping[str, str]) -> dict[str, str]:
    """Return what the provider says when each type imports its id."""
    if provider.probe_block is None or not ids:
        return {}
    printed = plan_imports(provider, ids)
    logged = dict(_LOGGED.findall(printed.log))
    answers = {kind: logged[f"{kind}.probe"] for kind in sorted(ids) if f"{kind}.probe" in logged}
    if not answers and (errors := errors_in(printed.output)):
        raise BadInput(f"{provider.name} could not be asked for its ids, and may need settings. It said: {errors[0]}")
    return answers


def plan_imports(provider: InstalledProvider, ids: Mapping[str, str]) -> Printed:
    blocks = [f'provider "{provider.name}" {{\n{provider.probe_block}\n}}\n']
    blocks += [f"import {{\nto = {kind}.probe\nid = {json.dumps(ids[kind])}\n}}\n" for kind in sorted(ids)]
    return provider.terraform("".join(blocks), _PLAN)


def errors_in(json_lines: str) -> list[str]:
    diagnostics = (json.loads(line).get("diagnostic", {}) for line in json_lines.splitlines())
    return [f"{each['summary']} {each['detail']}".strip() for each in diagnostics if each.get("severity") == "error"]


def add_import_ids(provider: InstalledProvider, facts: GeneratedFacts) -> None:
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
    """Return the forms in an error, as templates. The fullest is first, since the others leave parts out."""
    text = _NAMED_GROUP.sub(r"{\1}", error.replace(MARK, ""))
    forms = [re.sub(_PLACEHOLDER, lambda found: f"{{{found[0].strip('{}<>')}}}", form) for form in _FORM.findall(text)]
    forms += [re.sub(r"[\w-]+", r"{\g<0>}", form) for form in _BARE_FORM.findall(text)]
    return sorted(forms, key=lambda form: -len(placeholders(form)))


def placeholders(form: str) -> list[str]:
    return re.findall(r"\{([^}]+)\}", form)


def _over(attributes: Iterable[str], form: str) -> str | None:
    """Return the form with each placeholder spelled as its attribute is, if all have one."""
    by_letters = {letters(name): name for name in attributes}
    if any(letters(name) not in by_letters for name in placeholders(form)):
        return None
    return re.sub(r"\{([^}]+)\}", lambda found: f"{{{by_letters[letters(found[1])]}}}", form)


def letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
