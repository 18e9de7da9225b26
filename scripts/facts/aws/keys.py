"""Decides what identifies the objects of a type. Where the sources leave a doubt, the type gets no key."""

import re
from collections.abc import Iterator
from typing import Any

from policysvc.providers.generator.keys import assigned, placeholders
from policysvc.providers.keys import NAME, Row
from scripts.facts.aws.api import members, own_words, read_call
from scripts.facts.aws.cloudformation import chosen_identifier
from scripts.facts.aws.resource_type import ResourceType

# These choose the account that holds the object. By default, it is the provider's.
_OWNERS = ("account_id", "aws_account_id", "catalog_id", "domain_owner", "mesh_owner", "registry_id")
# Such an object may have an id of its own, and still be the only one for what it joins or configures.
_DEPENDENT = re.compile(
    "(accepter|account|assignment|association|attachment|config|configuration|member|membership|permission|policy"
    "|registration|settings|share|subscription)$"
)
# What a deletion may take that does not say which object it is.
_NOT_ADDRESS = re.compile("token|revision|version|etag|ifmatch|final|snapshot|description", re.IGNORECASE)


def row_of(kind: ResourceType) -> Row | None:
    addresses = {source: address for source, address in _addresses(kind) if address}
    row = _key_row(kind, addresses) if addresses else _setting_row(kind) or _assigned_row(kind)
    import_id, stated_by = _import_id(kind)
    # An id is worked out before its object is in state, so one that the cloud picks is of no use.
    if import_id is None or not {*kind.arguments, "account"}.issuperset(placeholders(import_id)):
        return row
    return (row or {"source": stated_by}) | {"import_id": import_id}


def _identity(kind: ResourceType) -> list[str]:
    return sorted(kind.provider.identity(kind.name).keys() - {"account_id", "region"})


def _deleted_by(kind: ResourceType) -> list[str]:
    return _required(kind.calls.delete.input_shape) if kind.calls else []


def _required(shape: Any) -> list[str]:
    required = shape.required_members if shape else ()
    return [name for name in required if not re.search("(?i)Token|ETag|IfMatch|^(Aws)?AccountId$", name)]


def _addresses(kind: ResourceType) -> Iterator[tuple[str, list[str]]]:
    """By source, the arguments that find the object again."""
    yield "provider identity schema", kind.arguments_for(_identity(kind))
    yield "provider import id", kind.arguments_for(kind.answer.form[::2])
    if kind.calls:
        yield f"botocore {kind.calls.service} {kind.calls.delete.name}", kind.arguments_for(_deleted_by(kind))
    call = read_call(kind.answer)
    if call and not call.name.startswith("List") and len(wanted := _required(call.input_shape)) == 1:
        yield f"provider imports it through {call.name}", kind.arguments_for(wanted)
    if schema := kind.cloudformation:
        yield f"cfn-lint {schema['typeName']}", kind.arguments_for(chosen_identifier(schema))


def _key_row(kind: ResourceType, addresses: dict[str, list[str]]) -> Row | None:
    # The widest key is the cautious one, since it makes fewer objects clash.
    parts = list(dict.fromkeys(name for address in addresses.values() for name in address))
    if not any(kind.arguments[name] or name == kind.own_name for name in parts) or _lacks_a_part(kind, parts):
        return None
    parts += [name for name in _optional_parts(kind) if name not in parts]
    calls = kind.calls
    is_refused = bool(calls and (calls.duplicate_error or calls.create.name.startswith("Create")))
    scope = _scope(kind)
    source = "; ".join(
        [*addresses, *([f"{calls.create.name} has {calls.duplicate_error}"] if calls and calls.duplicate_error else [])]
    )
    within = [name for name in parts if name != kind.own_name]
    if kind.own_name in parts and calls and (within or not _DEPENDENT.search(kind.name) or is_refused):
        on_duplicate = "error" if calls.duplicate_error else "unknown" if is_refused else "adopts silently"
        place = {"scope": "parent", "within": ",".join(within)} if within else {"scope": scope}
        return {
            "what": NAME,
            "key": kind.own_name or "",
            **place,
            "case": "unknown",
            "on_duplicate": on_duplicate,
            "source": source,
        }
    return {
        "what": _what(kind),
        "key": ",".join(_spelled(kind, name) for name in parts),
        "scope": scope,
        "on_duplicate": "error" if is_refused else "overwrites",
        "source": source,
    }


def _lacks_a_part(kind: ResourceType, parts: list[str]) -> bool:
    """Whether a source knows of a part that could not be matched to an argument, such as a version or a type."""
    named = (*_identity(kind), *kind.answer.form[::2], *_deleted_by(kind))
    unmatched = [name for name in named if kind.attribute_for(name) not in (*parts, *_OWNERS)]
    # An object's own id or ARN may stand for the parts that are known, but not beside its parent's.
    is_whole = kind.own_name in parts or all(len(each) < 2 for each in (kind.answer.form, _deleted_by(kind)))
    return not all(is_whole and kind.is_own(name) for name in unmatched)


def _optional_parts(kind: ResourceType) -> list[str]:
    """What a deletion may also take, as a function's qualifier, is part of the address."""
    shape = kind.calls.delete.input_shape if kind.calls else None
    taken = (kind.attribute_for(name) for name in members(shape) if not _NOT_ADDRESS.search(name))
    return [
        name
        for name in dict.fromkeys((*taken, *_OWNERS))
        if name in kind.arguments and kind.attributes[name]["type"] == "string"
    ]


def _spelled(kind: ResourceType, name: str) -> str:
    """A value that the provider makes up when it is left out equals no other."""
    target = kind.target_of(name)
    is_optional = not kind.arguments[name] and (name in _OWNERS or not kind.attributes[name].get("computed"))
    return name + (f">{target}" if target else "") + "?" * is_optional


def _setting_row(kind: ResourceType) -> Row | None:
    """A setting of a whole account or region is read without saying which one."""
    call = read_call(kind.answer)
    if call is None or not call.name.startswith(("Get", "Describe")) or kind.own_name:
        return None
    if not all(re.fullmatch("(?i)DryRun|(Aws)?AccountId|CatalogId", name) for name in members(call.input_shape)):
        return None
    return {
        "what": _what(kind),
        "key": ",".join(_spelled(kind, name) for name in _OWNERS if name in kind.arguments),
        "scope": _scope(kind),
        "on_duplicate": "overwrites",
        "source": f"provider reads it with {call.name}, which takes no id",
    }


def _what(kind: ResourceType) -> str:
    return " ".join(own_words(kind.name)[-2:]).removesuffix(f" {NAME}")


def _scope(kind: ResourceType) -> str:
    return "region" if "region" in kind.attributes else "account"


def _assigned_row(kind: ResourceType) -> Row | None:
    """The object is deleted by an id that creating it does not take, and nothing hints at another unique value."""
    calls = kind.calls
    if (
        calls is None
        or calls.may_refuse_duplicates
        or _DEPENDENT.search(kind.name)
        or not calls.create.name.startswith("Create")
    ):
        return None
    taken = members(calls.delete.input_shape)
    ids = [
        name for name in taken if kind.is_own(name.removesuffix("s")) and re.search("(?i)(ids?|identifier|arn)$", name)
    ]
    if not ids or any(name in calls.given or kind.attribute_for(name) in kind.arguments for name in ids):
        return None
    if kind.own_name:  # some models, such as EC2's, list no errors at all
        said = " ".join(
            shape.documentation for name, shape in calls.given.items() if kind.attribute_for(name) == kind.own_name
        )
        is_in_arn = all(name.lower().endswith("arn") for name in ids) or kind.answer.wants_arn
        if not calls.create.error_shapes or is_in_arn or re.search("unique|same name|already", said, re.IGNORECASE):
            return None
    return assigned(f"{calls.source} picks the {ids[0]} that {calls.delete.name} takes")


def _import_id(kind: ResourceType) -> tuple[str | None, str]:
    if form := kind.answer.form:
        names = [kind.attribute_for(part) or ("account" if "account" in part.lower() else None) for part in form[::2]]
        # An `id` in a state may be the whole of such a form.
        if None in names or "id" in names or len(set(names)) < len(names):
            return None, ""
        names = ["account" if name in _OWNERS and not kind.arguments.get(name) else name for name in names]
        pairs = zip(names, (*form[1::2], ""), strict=True)
        return "".join(f"{{{name}}}{separator}" for name, separator in pairs), "provider import id"
    identity = _identity(kind)
    if len(identity) == 1 and identity[0] in kind.attributes and (kind.answer.operation or kind.answer.wants_arn):
        return f"{{{identity[0]}}}", "provider identity schema"
    if kind.answer.wants_arn or identity or not (call := read_call(kind.answer)) or call.name.startswith("List"):
        return None, ""
    # The one word went into the call that reads the object.
    shape = call.input_shape
    wanted = (
        shape.required_members
        if shape and shape.required_members
        else [name for name in members(shape) if name.removesuffix("s") in _deleted_by(kind)]
    )
    names = [kind.attribute_for(name) or kind.attribute_for(name.removesuffix("s")) for name in wanted]
    return (f"{{{names[0]}}}", f"provider reads it with {call.name}") if len(names) == 1 and names[0] else (None, "")
