"""Takes out of a plan all that it can lose while it is still judged the same.

The parts that it could do without are listed under labels. Those under one label go together, so that the plan's
sections stay in step.
"""

from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from itertools import count
from typing import Any, TypeVar

from policysvc.inventory.model import grouped
from policysvc.redaction.documents import map_values
from policysvc.terraform.plan.address import within, without_keys
from policysvc.terraform.plan.model import Json, Plan, state_modules

BLANK = "redacted"

IsSame = Callable[[Json], bool]
_Item = TypeVar("_Item")

Part = tuple[Hashable, Any, str | int]  # a label, an object or list of the plan, and a key in it

_SECTIONS = {"format_version", "terraform_version", "resource_changes", "configuration"}
_CHANGE_VALUES = ("before", "after", "after_unknown", "before_sensitive", "after_sensitive")
_IDENTITIES = ("before_identity", "after_identity")
# What makes each record well formed, and the marks that tell a secret.
_ESSENTIAL = {
    *("address", "module_address", "mode", "type", "name", "index", "deposed", "provider_name", "change", "actions"),
    *("values", "sensitive_values", "sensitive", "expressions", "provider_config_key", "full_name", "alias", "module"),
    *("root_module", "count_expression", "for_each_expression", *_CHANGE_VALUES),
}


def shrink(document: Json, kept: Collection[str], needed_texts: Collection[str], is_same: IsSame) -> Json:
    """Return the smallest plan found.

    Large parts go first, so that only the first few judgements are of a large plan.
    """
    document = _drop(document, instances(document, kept), is_same)
    for stage in (sections, declarations, details):
        document = _drop(document, stage(document), is_same)
    for depth in count():
        if not (found := list(attributes(document, depth))):
            break
        document = _drop(document, found, is_same)
    return _blank(document, needed_texts, is_same)


def narrowed(document: Json, kept: Collection[str]) -> Json:
    """Return the plan with no other resource instances."""
    return dict(_copy(document, {(id(container), key) for _, container, key in instances(document, kept)}))


def _drop(document: Json, found: Iterable[Part], is_same: IsSame) -> Json:
    groups = grouped((label, (id(container), key)) for label, container, key in found)

    def without(labels: Sequence[Hashable]) -> Json:
        return dict(_copy(document, {place for label in labels for place in groups[label]}))

    return without(_spare(list(groups), lambda labels: is_same(without(labels))))


def _blank(document: Json, needed: Collection[str], is_same: IsSame) -> Json:
    """Blank each text whose content does not matter.

    A value that only has to be there may be a secret that nobody marked, such as a script in user_data.
    """
    texts: dict[Any, None] = {}

    def note(value: Any) -> Any:
        if value and isinstance(value, str) and value not in needed:
            texts[value] = None
        return value

    def blanked(chosen: Sequence[str]) -> Json:
        blanks = dict.fromkeys(chosen, BLANK)
        return map_values(document, lambda value: blanks.get(value, value))

    map_values(document, note)
    return blanked(_spare(list(texts), lambda chosen: is_same(blanked(chosen))))


def _spare(items: list[_Item], can_spare: Callable[[list[_Item]], bool]) -> list[_Item]:
    """Return the items that can go. It bisects: if k of n items are needed, it asks about k log n times."""
    spared: list[_Item] = []
    pending = deque([items] if items else [])
    while pending:
        chunk = pending.popleft()
        if can_spare(spared + chunk):
            spared += chunk
        elif middle := len(chunk) // 2:
            pending += (chunk[:middle], chunk[middle:])
    return spared


def _copy(value: Any, dropped: Collection[tuple[int, str | int]]) -> Any:
    if isinstance(value, dict):
        return {key: _copy(item, dropped) for key, item in value.items() if (id(value), key) not in dropped}
    if isinstance(value, list):
        return [_copy(item, dropped) for key, item in enumerate(value) if (id(value), key) not in dropped]
    return value


def instances(document: Json, kept: Collection[str]) -> Iterator[Part]:
    lists = [document.get("resource_changes"), document.get("resource_drift")]
    for entries in (*lists, *(module.get("resources") for module in _state_modules(document))):
        for position, entry in enumerate(entries or ()):
            if entry["address"] not in kept:
                yield entry["address"], entries, position


def sections(document: Json) -> Iterator[Part]:
    yield from ((key, document, key) for key in document if key not in _SECTIONS)


def declarations(document: Json) -> Iterator[Part]:
    """Yield the blocks, variables, outputs and providers that could go.

    The blocks behind the remaining instances stay, as they would in a real plan.
    """
    plan = Plan(document)
    in_use = {
        (without_keys(entry.get("module_address") or ""), entry["mode"], entry["type"], entry["name"])
        for entry in (*plan.changes, *plan.prior_resources)
    }
    paths_in_use = {f"{path}." for path, *_ in in_use}
    providers_in_use = set()
    for configured in plan.configured_modules:
        path, module = configured.path, configured.config
        for position, block in enumerate(module.get("resources") or ()):
            if (label := (path, block["mode"], block["type"], block["name"])) in in_use:
                providers_in_use.add(block.get("provider_config_key"))
            else:
                yield label, module["resources"], position
        for name in module.get("module_calls") or ():
            if not any(used.startswith(within(path, f"module.{name}.")) for used in paths_in_use):
                yield (path, "module_calls", name), module["module_calls"], name
        for section in ("variables", "outputs"):
            yield from (((section, name), module[section], name) for name in module.get(section) or ())
    for section, table in (("variables", document.get("variables")), ("outputs", document.get("output_changes"))):
        yield from (((section, name), table, name) for name in table or ())
    providers = plan.provider_configs
    yield from ((("provider", key), providers, key) for key in providers if key not in providers_in_use)
    for module in _state_modules(document):
        for position, child in enumerate(module.get("child_modules") or ()):
            yield ("state", child.get("address")), module["child_modules"], position
    for position, _ in enumerate(document.get("deferred_changes") or ()):
        yield ("deferred", position), document["deferred_changes"], position


def details(document: Json) -> Iterator[Part]:
    """Yield descriptions, module sources, schema versions and the like."""
    plan = Plan(document)
    records = [*_changes(plan), *(entry["change"] for entry in _changes(plan)), *plan.provider_configs.values()]
    records += [*_states(document), document.get("prior_state") or {}]
    records += [resource for module in _state_modules(document) for resource in module.get("resources") or ()]
    for module in (each.config for each in plan.configured_modules):
        records += module.get("resources") or ()
        for section in ("module_calls", "variables", "outputs"):
            records += (module.get(section) or {}).values()
    yield from ((key, record, key) for record in records for key in record if key not in _ESSENTIAL)


def attributes(document: Json, depth: int) -> Iterator[Part]:
    """Yield the members of values and expressions that are `depth` steps down, by resource type and path."""
    for owner, value in _values(document):
        yield from _members(value, (owner,), depth)


def _members(value: Any, path: tuple[Hashable, ...], depth: int) -> Iterator[Part]:
    if isinstance(value, dict) and value.keys() & {"constant_value", "references"}:
        value = value.get("constant_value")
    keys = value.keys() if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        if depth == 0:
            yield (*path, key), value, key
        else:
            yield from _members(value[key], (*path, key), depth - 1)


def _values(document: Json) -> Iterator[tuple[Hashable, Any]]:
    plan = Plan(document)
    for entry in _changes(plan):
        yield from ((entry["type"], entry["change"].get(key)) for key in (*_CHANGE_VALUES, *_IDENTITIES))
    for module in _state_modules(document):
        for resource in module.get("resources") or ():
            yield from ((resource["type"], resource.get(key)) for key in ("values", "sensitive_values", "identity"))
    for module in (each.config for each in plan.configured_modules):
        yield from ((block["type"], block.get("expressions")) for block in module.get("resources") or ())
        yield from (("module", call.get("expressions")) for call in (module.get("module_calls") or {}).values())
        for name, variable in (module.get("variables") or {}).items():
            yield ("variable", name), variable.get("default")
    yield from ((("variable", name), value) for name, value in plan.variables.items())
    yield from (("provider", config.get("expressions")) for config in plan.provider_configs.values())


def _changes(plan: Plan) -> list[Json]:
    return [*plan.changes, *plan.drift, *plan.deferred]


def _states(document: Json) -> list[Json]:
    return [document.get("planned_values") or {}, (document.get("prior_state") or {}).get("values") or {}]


def _state_modules(document: Json) -> list[Json]:
    return state_modules(*_states(document))
