"""Writes the line of HCL that puts the region in a resource's new name, for advice.

Code that serves more than one object gets an expression. Other stacks' objects do not show in a plan, so a module that
they may call renames only for the callers that set a variable.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from policysvc.inventory.clouds.facts import CloudFacts, NameLimit
from policysvc.inventory.clouds.registry import normal_region
from policysvc.inventory.keys.limits import allows_character, is_within_limits
from policysvc.inventory.model import BlockId, ModuleCall, Resource
from policysvc.inventory.steps import Steps
from policysvc.redaction.secrets import PlanSecrets
from policysvc.redaction.source_text import PublicSource
from policysvc.terraform.plan.expressions import is_constant, traversals
from policysvc.terraform.source.syntax import as_hcl

ENDING = ".fifo"  # it has a meaning, so it stays last
MAX_NUMBER = 20
_INITIAL_ONLY = re.compile("(north|south|east|west|central|gov)")

MAX_NAMES_IN_MAP = 40
_PLACE_VARIABLE = re.compile("region|location")
_TEMPLATE = re.compile(r'"[^"]*"')


class _RegionalNames:
    """Chooses new names with the region in them, each within its type's limits and unlike any other in the plan."""

    def __init__(self, inventory: Steps, secrets: PlanSecrets) -> None:
        self._secrets = secrets
        self._inventory = inventory
        self._in_namespace = cache(self._choose)

    def of(self, resource: Resource) -> str | None:
        """Return the new name, or None if the object exists, or its name or region is unknown or secret."""
        row = self._inventory.facts.name_of(resource.type)
        return self._in_namespace(row.namespace).get(resource) if row else None

    @cached_property
    def _by_namespace(self) -> dict[str, dict[Resource, str]]:
        found: dict[str, dict[Resource, str]] = defaultdict(dict)
        for resource in self._inventory.resources:
            row = self._inventory.facts.name_of(resource.type)
            if row and "." not in row.attribute and (name := self._inventory.names.name(resource)):
                found[row.namespace][resource] = name
        return found

    def _choose(self, namespace: str) -> dict[Resource, str]:
        inventory, names = self._inventory, self._by_namespace[namespace]
        is_public = cache(lambda text: not self._secrets.declared.found_in(text))
        in_plan = {name.lower() for name in names.values()}
        given: set[tuple[str, str | None]] = set()
        chosen = {}
        for resource, name in names.items():
            row, region = inventory.facts.identity(resource.type).keys[0], resource.region.value
            is_new = (resource.change.get("before") or {}).get(row.attribute) != name
            # A shortened secret would no longer be masked.
            if not (region and is_new and is_public(name) and is_public(region)):
                continue
            account = None if row.scope == "global" else resource.provider.account.value
            limits = inventory.name_limits.on(resource, row.attribute)
            code = short_code(inventory.facts, resource.cloud, region)
            for candidate in _candidates(name, region, code, _separator(resource, name, limits), limits):
                folded = candidate.lower()
                if folded not in in_plan and (folded, account) not in given and is_within_limits(limits, candidate):
                    given.add((folded, account))
                    chosen[resource] = candidate
                    break
        return chosen


def short_code(facts: CloudFacts, cloud: str, region: str) -> str:
    """Return the usual code or, for a region that has none, the first letters of its words."""
    known = facts.regions.get(cloud, {}).get(region)
    if known and known.codes:
        return known.codes[0]
    words = re.findall(r"[a-z]+|\d+", _INITIAL_ONLY.sub(r"-\1-", region))
    return "".join(word[0] if _INITIAL_ONLY.fullmatch(word) else word if len(word) < 5 else word[:3] for word in words)


def _separator(resource: Resource, name: str, limits: Sequence[NameLimit]) -> str:
    if limits:
        return next((each for each in "-_" if allows_character(limits, each)), "")
    # Without limits, only the name shows what its type allows.
    return "-" if "-" in name else "_" if "_" in name else "" if resource.cloud == "azurerm" else "-"


def _candidates(name: str, region: str, code: str, separator: str, limits: Sequence[NameLimit]) -> Iterator[str]:
    """Yield the name with the whole region, then as much as fits with the region's code, then that with a number."""
    stem = name.removesuffix(ENDING)
    ending = name[len(stem) :]
    yield f"{stem}{separator}{region.replace('-', separator)}{ending}"
    longest = min((int(row.max_length) for row in limits if row.max_length), default=None)
    for number in ("", *map(str, range(2, MAX_NUMBER + 1))):
        suffix = f"{number}{separator}{code}{ending}"
        if kept := stem[: None if longest is None else max(longest - len(suffix), 0)].rstrip("-_."):
            yield kept + suffix


class _Switch(NamedTuple):
    variable: str
    declaration: str  # for the module that has the resource
    in_callers: Sequence[str]  # each says where it goes


def _folder_of(call: ModuleCall) -> str:
    """Return a module's folder, from the root module or, for an installed module, from its address."""
    source = str(call.call.get("source") or call.path)
    if call.parent and source.startswith("."):
        return posixpath.normpath(posixpath.join(_folder_of(call.parent), source))
    return source


def _is_shared(call: ModuleCall) -> bool:
    """Return whether the module is installed, or lies outside the root module's folder."""
    if call.parent is None:
        return False
    is_local = str(call.call.get("source", "")).startswith(".")
    return not is_local or _is_shared(call.parent) or _folder_of(call).partition("/")[0] == ".."


def _own_call(resource: Resource) -> tuple[str, str]:
    """Return the folder and name of the stack's own `module` block that leads to the resource's shared module."""
    call = resource.block.call
    while call.parent and _is_shared(call.parent):
        call = call.parent
    return _folder_of(call.parent or call), call.name


def _switch_for(renamed: Sequence[Resource]) -> _Switch:
    """Make the variable that turns a rename on. It is passed down from the first caller that is the stack's own."""
    calls = {each.call: None for resource in renamed for each in resource.module.lineage() if _is_shared(each.call)}
    variable = _unused(f"region_in_{renamed[0].label}_name", calls)
    declaration = f'variable "{variable}" {{\n  type    = bool\n  default = false\n}}'
    steps: dict[tuple[str, str | None], str] = {}  # calls of one module share its text
    for call in calls:
        caller = call.parent or call
        value = f"var.{variable}" if _is_shared(caller) else "true"
        steps.setdefault(
            (_folder_of(caller), call.name), f"# In the block that calls {call.path}\n{variable} = {value}"
        )
        if _is_shared(caller):
            steps.setdefault((_folder_of(caller), None), f"# Beside the block that calls {call.path}\n{declaration}")
    return _Switch(variable, declaration, list(steps.values()))


def _unused(name: str, calls: Iterable[ModuleCall]) -> str:
    taken = {variable for call in calls for variable in call.config.get("variables") or ()}
    while name in taken:
        name += "_too"
    return name


class _Selector(NamedTuple):
    """An expression that may tell a block's instances apart."""

    expression: str
    values: Sequence[Any]  # by instance
    declaration: str = ""  # a block that the expression needs


class _Value(NamedTuple):
    text: str
    declaration: str = ""


class Renames:
    """Writes the line that renames a resource, so that it serves every instance of the block."""

    def __init__(self, inventory: Steps, secrets: PlanSecrets, source: PublicSource) -> None:
        self._source = source
        self._inventory = inventory
        self._names = _RegionalNames(inventory, secrets)
        self._line = cache(self._line_for_all)
        self._input = cache(inventory.resolver.module_input)
        self._folder = cache(_folder_of)
        # Calls of one module share its blocks.
        self._instances: dict[tuple[str, BlockId], list[Resource]] = defaultdict(list)
        for resource in inventory.resources:
            if not resource.leaves_state:
                self._instances[self._folder(resource.block.call), resource.block.id].append(resource)

    def line(self, resource: Resource) -> str | None:
        return self._names.of(resource) and self._line(self._folder(resource.block.call), resource.block.id)

    def _line_for_all(self, folder: str, block: BlockId) -> str | None:
        instances = self._instances[folder, block]
        first = instances[0]
        attribute = self._inventory.facts.identity(first.type).keys[0].attribute
        written = _written(first, attribute, [self._inventory.names.name(each) for each in instances])
        if written and not self._source.has_text(written):
            written = None
        if not any(_is_shared(each.block.call) for each in instances):
            value = self._for_one(first, attribute, written) if len(instances) == 1 else self._for(instances, written)
            return value and "\n\n".join(filter(None, [f"{attribute} = {value.text}", value.declaration]))
        if not (written and (value := self._for(self._switched(instances), written))):
            return None
        switch = _switch_for([each for each in instances if self._names.of(each)])
        line = f"{attribute} = var.{switch.variable} ? {value.text} : {written}"
        return "\n\n".join(filter(None, [line, value.declaration, switch.declaration, *switch.in_callers]))

    def _switched(self, instances: Sequence[Resource]) -> list[Resource]:
        """Return the instances that a switch reaches. It is set in a call, which may have many instances."""
        calls = {_own_call(each) for each in instances if self._names.of(each)}
        return [each for each in instances if _own_call(each) in calls]

    def _for(self, instances: Sequence[Resource], written: str | None) -> _Value | None:
        if not written:
            return None
        old = [self._inventory.names.name(each) for each in instances]
        new = [self._names.of(each) for each in instances]
        selectors = []
        for selector in self._public_selectors(instances):
            if text := _suffixed(written, selector, old, new):
                return _Value(text, selector.declaration)
            selectors.append(selector)
        for selector in (*selectors, _Selector(written, old)):
            if text := _looked_up(written, selector, new):
                return _Value(text, selector.declaration)
        return None

    def _for_one(self, resource: Resource, attribute: str, written: str | None) -> _Value | None:
        """Return a value that changes only this name in this region, since other workspaces may run the same code."""
        old, new = self._inventory.names.name(resource), self._names.of(resource)
        by_name = resource.module.parent or _names_a_variable(resource, attribute)
        by_name = by_name and not is_constant(resource.block.expressions.get(attribute))
        regions = (
            each
            for each in self._public_selectors([resource])
            if normal_region(str(each.values[0])) == resource.region.value and not each.expression.startswith('"')
        )
        selector = next((each for each in regions if resource.module.parent or "var." in each.expression), None)
        if not (by_name or selector):
            return _Value(as_hcl(new)) if new else None
        if not written:
            return None
        if selector is None:
            selector = _Selector(written, [old])
        elif by_name:
            both = f'{_opened(written)} ${{{selector.expression}}}"'
            selector = _Selector(both, [f"{old} {selector.values[0]}"], selector.declaration)
        text = _looked_up(written, selector, [new])
        return _Value(text, selector.declaration) if text else None

    def _public_selectors(self, instances: Sequence[Resource]) -> Iterator[_Selector]:
        return (each for each in self._selectors(instances) if self._source.has_text(each.expression))

    def _selectors(self, instances: Sequence[Resource]) -> Iterator[_Selector]:
        first, block = instances[0], instances[0].block
        if first.key is not None:
            yield _Selector("count.index" if type(first.key) is int else "each.key", [each.key for each in instances])
        is_placed_by_provider = True
        for name in ("region", "location"):
            values = [self._inventory.resolver.resource_argument(each, name).value for each in instances]
            is_placed_by_provider &= all(value is None for value in values)
            if block.source and (written := block.source.attributes.get(name)):
                yield _Selector(written.text, values)
        for name in filter(_PLACE_VARIABLE.search, block.call.config.get("variables") or ()):
            yield _Selector(f"var.{name}", [self._input(each.module, name) for each in instances])
        if first.cloud == "aws" and first.module.parent and is_placed_by_provider:
            yield _provider_region(instances)


def _names_a_variable(resource: Resource, attribute: str) -> bool:
    references = traversals(resource.block.expressions.get(attribute))
    return any(each[:1] in (("var",), ("local",), ("terraform",)) for each in references)


def _provider_region(instances: Sequence[Resource]) -> _Selector:
    first = instances[0]
    label = first.label
    while ("data", "aws_region", label) in first.block.call.blocks:
        label += "_own"
    chosen = first.block.source.attributes.get("provider") if first.block.source else None
    body = f"{{\n  provider = {chosen.text}\n}}" if chosen else "{}"
    # Version 6 of the provider gave resources a region, and renamed this attribute.
    expression = f"data.aws_region.{label}.{'region' if 'region' in first.values else 'name'}"
    # The plan alone does not show which of a module's providers a block uses, so a neighbour must rule out others.
    keys = {block.config.get("provider_config_key") for block in first.block.call.blocks.values()}
    is_sure = first.block.source or len(keys) == 1
    regions = [each.region.value if is_sure else None for each in instances]
    return _Selector(expression, regions, f'data "aws_region" "{label}" {body}')


def _written(resource: Resource, attribute: str, names: Sequence[str | None]) -> str | None:
    """Return an expression that gives each instance the name that it has now."""
    block = resource.block
    if not is_constant(block.expressions.get(attribute)):
        written = block.source.attributes.get(attribute) if block.source else None
        # The name that it gives here would rename the objects of other callers and workspaces.
        return written.text if written and "\n" not in written.text else None
    return as_hcl(names[0]) if names[0] and len(set(names)) == 1 else None


def _suffixed(written: str, selector: _Selector, old: Sequence[str | None], new: Sequence[str | None]) -> str | None:
    for separator in ("-", "_", ""):
        if all(to == f"{name}{separator}{value}" for name, value, to in zip(old, selector.values, new, strict=True)):
            return f'{_opened(written)}{separator}${{{selector.expression}}}"'
    return None


def _opened(written: str) -> str:
    """Return an expression as a template without its closing quote."""
    return written[:-1] if _TEMPLATE.fullmatch(written) else f'"${{{written}}}'


def _looked_up(written: str, selector: _Selector, new: Sequence[str | None]) -> str | None:
    """Return a `lookup` of the new names. Other instances keep theirs, so no existing object is replaced."""
    names: dict[str, str | None] = {}
    for value, name in zip(selector.values, new, strict=True):
        if not isinstance(value, str | int) or names.setdefault(str(value), name) != name:
            return None
    entries = {as_hcl(value): as_hcl(name) for value, name in names.items() if name}
    if not 0 < len(entries) <= MAX_NAMES_IN_MAP:
        return None
    width = max(map(len, entries))
    lines = "".join(f"  {value:{width}} = {name}\n" for value, name in entries.items())
    return f"lookup({{\n{lines}}}, {selector.expression}, {written})"
