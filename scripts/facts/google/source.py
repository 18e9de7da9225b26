"""google's keys, from the id patterns that it states over its own argument names."""

import re
from collections.abc import Sequence

from policysvc.providers.generator.keys import (
    LOCATING,
    assigned,
    import_errors,
    key_part,
    letters,
    placeholders,
    stated_forms,
)
from policysvc.providers.generator.provider import GeneratedFacts, InstalledProvider
from policysvc.providers.keys import NAME, Row

_PROJECT = "project"
# Most patterns take any one word, and some take any line.
_FURTHER_NONSENSE = ("/", "\n")
_CONDITION = "condition.title?,condition.expression?"
_IAM = {
    "_iam_policy": ("IAM policy", "", ""),
    "_iam_binding": ("IAM binding", f"role,{_CONDITION}", " {role}"),
    "_iam_member": ("IAM member", f"role,member,{_CONDITION},condition.description?", " {role} {member}"),
    "_iam_audit_config": ("audit configuration", "service", " {service}"),
}
_UNKNOWN = {"case": "unknown", "on_duplicate": "unknown"}
_SETTINGS = ("_config", "_settings", "_access_control")
_NAMING_ANOTHER = ("_attachment", "_named_port")  # the `name` of these is that of a policy or a protocol
_PARENTS = ("parent", "org_id", "organization", "folder", "folder_id", "billing_account", *LOCATING)


def add_facts(provider: InstalledProvider, facts: GeneratedFacts) -> None:
    forms, types = _forms(provider, facts), set(provider.types)
    facts.keys = {}
    for type_name in provider.types:
        suffix = next((suffix for suffix in _IAM if type_name.endswith(suffix)), "")
        base = type_name.removesuffix(suffix)
        if suffix and f"{base}_iam_policy" in types:
            facts.keys[type_name] = _iam_row(provider, base, suffix, forms.get(f"{base}_iam_policy", ""))
        elif "doesn't support import" in facts.import_errors.get(type_name, ""):
            continue  # such a type is often one of many parts of an object, and has that object's identity
        elif row := _row(provider, type_name, forms.get(type_name, "")):
            facts.keys[type_name] = row


def _forms(provider: InstalledProvider, facts: GeneratedFacts) -> dict[str, str]:
    """The fullest form of each type's id, if it has only the type's own attributes."""
    forms: dict[str, str] = {}
    errors = facts.import_errors
    for nonsense in (*_FURTHER_NONSENSE, ""):
        for type_name, error in errors.items():
            stated = stated_forms(error)
            if stated and {*provider.attributes(type_name), _PROJECT}.issuperset(placeholders(stated[0])):
                forms[type_name] = stated[0]
        left = [kind for kind in errors if kind not in forms and not kind.endswith(("_iam_binding", "_iam_member"))]
        errors = import_errors(provider, dict.fromkeys(left, nonsense)) if nonsense else {}
    return forms


def _iam_row(provider: InstalledProvider, base: str, suffix: str, form: str) -> Row:
    """Each of these sets a part of one object's IAM policy, and the last to write wins."""
    what, own_key, own_id = _IAM[suffix]
    arguments = provider.arguments(f"{base}_iam_policy")
    names = [name for name in sorted(arguments) if name not in ("policy_data", _PROJECT)]
    required = [name for name in names if arguments[name] and name not in LOCATING]
    target = f">{base}" if len(required) == 1 and base in provider.schema["resource_schemas"] else ""
    parts = [name + target if name in required else name if arguments[name] else f"{name}?" for name in names]
    return {
        "what": what,
        "key": ",".join(filter(None, (*parts, own_key))),
        "scope": "account" if _PROJECT in arguments else "global",
        "on_duplicate": "overwrites",
        "import_id": _template(form) + own_id if form else "",
        "source": "provider schema",
    }


def _row(provider: InstalledProvider, type_name: str, form: str) -> Row | None:
    arguments = provider.arguments(type_name)
    stated = placeholders(form)
    address = stated or _in_order(provider, type_name)
    known = {"import_id": _template(form), "source": "provider import id" if form else "provider identity schema"}
    ends_in_variable = not form or form.endswith("}")
    computed = [name for name in address if name not in arguments and name != _PROJECT]
    if not address or computed not in ([], address[-1:]) or (computed and not ends_in_variable):
        return known if form else None
    if computed:
        if not (chosen := _chosen_id(type_name, arguments)):
            return assigned("") | known
        address = [name for name in address[:-1] if name != chosen] + [chosen]
    if len(stated) <= 1:  # the one part may be a whole path, or only its end
        parents = (_PROJECT, *_PARENTS, *(_named_for_types(provider, type_name) if computed else ()))
        others = [name for name in dict.fromkeys(parents) if name in arguments and name not in address]
        address = [*others, *address]
    address = [name for name in address if name in arguments] or address
    names_another = address[-1] == NAME and type_name.endswith(_NAMING_ANOTHER) and len(address) > 3
    is_named = ends_in_variable and _is_own_name(type_name, address[-1]) and not names_another
    return (_name_row(address) if is_named else _key_row(provider, type_name, address)) | known


def _in_order(provider: InstalledProvider, type_name: str) -> list[str]:
    """An identity schema has no order, so the object's own part is put last."""
    arguments = provider.arguments(type_name)
    return sorted(
        provider.identity(type_name),
        key=lambda name: (name not in (*arguments, _PROJECT), _is_own_name(type_name, name), name != _PROJECT, name),
    )


def _chosen_id(type_name: str, arguments: dict[str, bool]) -> str:
    """Where `name` is computed as a whole path, an argument such as `entry_group_id` may give its end."""
    return max((name for name in arguments if name != NAME and _is_own_name(type_name, name)), key=len, default="")


def _named_for_types(provider: InstalledProvider, type_name: str) -> list[str]:
    """The required arguments that are named for another type of the same product, as a version's `parameter` is."""
    product = "_".join(type_name.split("_")[:2])
    related = [other for other in provider.types if other.startswith(product)]
    required = (name for name, is_required in provider.arguments(type_name).items() if is_required)
    return [name for name in required if any(other.endswith(f"_{name}") for other in related)]


def _is_own_name(type_name: str, argument: str) -> bool:
    stem = re.sub("_(id|name)$", "", argument)
    return argument == NAME or (stem != argument and letters(type_name).endswith(letters(stem)))


def _name_row(address: Sequence[str]) -> Row:
    *within, name = address
    if set(within) - {_PROJECT, *LOCATING}:
        scope = "parent"
    else:
        scope = "zone" if "zone" in within else "region" if set(within) & set(LOCATING) else "account"
    return {"what": NAME, "key": name, "scope": scope, "within": ",".join(within)} | _UNKNOWN


def _key_row(provider: InstalledProvider, type_name: str, address: Sequence[str]) -> Row:
    key = ",".join(key_part(provider, type_name, name) for name in address if name != _PROJECT)
    is_in_project = _PROJECT in address or _PROJECT in provider.arguments(type_name)
    row = {"what": "id", "key": key, "scope": "account" if is_in_project else "global"} | _UNKNOWN
    return row | {"on_duplicate": "overwrites"} if type_name.endswith(_SETTINGS) else row


def _template(form: str) -> str:
    return form.replace("{project}", "{account}")
