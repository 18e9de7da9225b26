"""Edits of a resource's own arguments: its place, what it refers to, or a value that names a region."""

import json
import re
from collections.abc import Iterator
from functools import cache

from policysvc.edits.layout import PlanLayout
from policysvc.edits.model import Edit, Effect, Invasiveness, Placement
from policysvc.edits.writing import SourceWriter, attributes_at
from policysvc.inventory.clouds.registry import cloud_named, normal_region
from policysvc.inventory.model import Module, ModuleCall, Provider, Resource, ResourceBlock, grouped
from policysvc.terraform.plan.address import without_keys
from policysvc.terraform.source.parse import parse_expression
from policysvc.terraform.source.syntax import Attribute

_PLACE_ATTRIBUTES = {"region": ("location", "region"), "zone": ("zone", "location")}
_KEY = "each.key"


class ArgumentEdits:
    """Makes the edits of resources' own arguments."""

    def __init__(self, layout: PlanLayout, writer: SourceWriter) -> None:
        self._layout = layout
        self._writer = writer
        self._set_place = cache(self._place_edit)
        self._set_input = cache(self._input_edit)
        self._beside = cache(self._by_place)
        self._retarget = cache(self._target_edit)
        self._rewrite = cache(self._value_edit)

    def own_places(self, resource: Resource, part: str, wanted: str, like: Resource | None) -> Iterator[Edit | None]:
        """Yield edits that set a resource's own place. `like` is there already, so its expression is tried first."""
        if (attribute := self._place_attribute(resource, part)) is None:
            return
        is_set = self._layout.sets(resource, attribute)
        if resource.provider.alias and not is_set:  # its author chose its place by the provider
            return
        if is_set and " " not in wanted:
            yield self._set_input(resource.block, part, attribute, wanted)
        theirs = like and self._place_attribute(like, part)
        if like and theirs and like.module is resource.module and like.block.source:
            if written := like.block.source.attributes.get(theirs):
                yield self._set_place(resource.block, part, attribute, written.text)
            if like.key is None and part == "account":
                yield self._set_place(resource.block, part, attribute, f"{_local_address(like)}.{theirs}")
        if resource.key == wanted:
            yield self._set_place(resource.block, part, attribute, _KEY)
        # What stands for an unknown account has a space. A literal would undo an expression that serves several.
        if " " not in wanted and not (is_set and len(self._layout.written_alike(resource.block)) > 1):
            yield self._set_place(resource.block, part, attribute, json.dumps(wanted))

    def counterparts(self, resource: Resource, target: Resource, part: str) -> list[Resource]:
        """Return the target's copies in the resource's own place or, failing those, others of its type there."""
        layout, home = self._layout, self._layout.placement(resource).part(part)
        copies = [
            each
            for kind, attribute in layout.inventory.facts.copy_of_attributes.items()
            for each in layout.of_type(kind)
            if layout.inventory.references.only_target(each, attribute) is target
        ]
        # A data source that is given the target's identifier only reads the target again.
        beside = self._beside(target.module, target.type, part).get(home, ())
        for rivals in (copies, [each for each in beside if each.managed or not self._refers_to(each, target)]):
            if near := [each for each in rivals if each is not resource and layout.placement(each).part(part) == home]:
                return near
        return []

    def retarget(self, resource: Resource, target: Resource, counterpart: Resource) -> Iterator[Edit | None]:
        is_plain = target.key is None and counterpart.key is None and counterpart.module is target.module
        for each in self._layout.constraints_on(resource) if is_plain else ():
            if each.owner is resource and target in each.things and not self._refers_to(counterpart, resource):
                yield self._retarget(resource.block, each.attribute, target, counterpart)

    def _by_place(self, module: Module, kind: str, part: str) -> dict[str | None, list[Resource]]:
        blocks = (instances for block_id, instances in module.resources.items() if block_id[1] == kind)
        return grouped((self._layout.placement(each).part(part), each) for block in blocks for each in block.values())

    def local_value(self, resource: Resource, attribute: str, foreign: str) -> Edit | None:
        region = self._layout.placement(resource).region
        return self._rewrite(resource.block, attribute, foreign, region) if region else None

    def _place_attribute(self, resource: Resource, part: str) -> str | None:
        names: tuple[str | None, ...] = (cloud_named(resource.cloud).account_attribute,)
        if part != "account":
            # A zonal resource is placed by its zone alone.
            is_own = not self._layout.inventory.facts.region_argument_means_other(resource.type)
            names = _PLACE_ATTRIBUTES[part] if is_own and (part == "zone") == bool(resource.zone) else ()
        return next((name for name in names if name and (resource.has(name))), None)

    def _place_edit(self, block: ResourceBlock, part: str, attribute: str, expression: str) -> Edit | None:
        moves: dict[Resource | Provider, Placement] = {}
        instances = self._layout.written_alike(block)
        for resource in instances:
            now, value = self._layout.placement(resource), self._evaluated(resource, expression)
            if not isinstance(value, str):
                return None
            cloud = cloud_named(resource.cloud)
            place = cloud.account_in_attribute(value) if part == "account" else normal_region(value)
            placement = now._replace(**{part: place})  # type: ignore[arg-type]
            if part == "zone":
                placement = placement._replace(region=cloud.region_of_zone(place))
            if placement != now:
                moves[resource] = placement
        if block.source is None and instances[0].module.parent:
            return None
        address, source = without_keys(instances[0].address), block.source
        return Edit(
            f"{attribute} of {address}",
            f"Set the {attribute} of {address}.",
            f"{attribute} = {expression}",
            Invasiveness.REPLACES if self._layout.sets(instances[0], attribute) else Invasiveness.ADDS,
            Effect(moves),
            source.attributes.get(attribute, source).location if source else None,
            self._writer.set(source, attribute, expression, below=("for_each", "count")) if source else None,
        )

    def _input_edit(self, block: ResourceBlock, part: str, attribute: str, place: str) -> Edit | None:
        """Return an edit of the module call that gives the place as a literal, which the module passes on as it is."""
        if not (definitions := list(_definitions(block, attribute))):
            return None
        *passing, (call, name, written) = definitions
        if call is None or not re.fullmatch(r'"[^"$%]*"', written.text):
            return None
        if part == "zone" or not all(re.fullmatch(r"var\.[\w-]+", each.text) for _, _, each in passing):
            return None
        layout, old = self._layout, normal_region(json.loads(written.text))
        users = (each for alike in layout.calls_alike(call) for each in layout.below(alike))
        placed = (each for each in users if layout.sets(each, attribute) or each.follows_parent)
        moves = {
            each: layout.placement(each)._replace(**{part: place})  # type: ignore[arg-type]
            for each in placed
            if layout.placement(each).part(part) == old
        }
        return Edit(
            f"{name} of {call.path}",
            f"In the call of {call.path}, set {name}.",
            f"{name} = {json.dumps(place)}",
            Invasiveness.REPLACES,
            Effect(dict(moves.items())),
            written.location,
            self._writer.replace(written, json.dumps(place)),
        )

    def _evaluated(self, resource: Resource, expression: str) -> object:
        if expression == _KEY:
            return resource.key
        if resource.block.source is None:
            return json.loads(expression) if expression.startswith('"') else None
        if _local_address(resource) in expression:  # it would refer to itself
            return None
        reader = self._layout.inventory.resolver.from_source
        return reader.expression(resource.module, resource.block.source, resource.key, parse_expression(expression))

    def _target_edit(self, block: ResourceBlock, path: str, old: Resource, new: Resource) -> Edit | None:
        mention = re.compile(rf"(?<![\w.-]){re.escape(_local_address(old))}(?![\w-])")
        for call, name, attribute in _definitions(block, path):
            if (call.parent if call else block.call) is not old.module.call:
                continue
            if len(mention.findall(attribute.text)) == 1:
                users = self._layout.below(call) if call else self._layout.written_alike(block)
                where = f"the call of {call.path}" if call else without_keys(users[0].address)
                value = mention.sub(_local_address(new), attribute.text)
                return Edit(
                    f"{name} of {where}",
                    f"In {where}, refer to {new.address} in place of {old.address}.",
                    f"{name.rpartition('.')[2]} = {value}",
                    Invasiveness.ADDS if new.type != old.type else Invasiveness.REPLACES,
                    Effect(retargets={(user, old): new for user in users if self._is_bound(user, old)}),
                    attribute.location,
                    self._writer.replace(attribute, value),
                )
        return None

    def _value_edit(self, block: ResourceBlock, path: str, foreign: str, region: str) -> Edit | None:
        instances = self._layout.written_alike(block)
        found = attributes_at(block.source, path) if block.source else []
        if len(found) != 1 or any(self._layout.placement(each).region != region for each in instances):
            return None
        # Only inside a string, and never in an ARN: another region's object does not exist here.
        value = re.sub(rf'("[^"\n]*?)(?<![\w-]){re.escape(foreign)}(?!\d)', rf"\g<1>{region}", found[0].text)
        if value == found[0].text or "arn:" in value:
            return None
        address = without_keys(instances[0].address)
        return Edit(
            f"{path} of {address}",
            f"Name {region} in the {path} of {address}.",
            f"{path.rpartition('.')[2]} = {value}",
            Invasiveness.REPLACES,
            Effect(rewrites=frozenset((each, path) for each in instances)),
            found[0].location,
            self._writer.replace(found[0], value),
        )

    def _is_bound(self, resource: Resource, target: Resource) -> bool:
        return any(each.owner is resource and target in each.things for each in self._layout.constraints_on(resource))

    def _refers_to(self, resource: Resource, target: Resource) -> bool:
        follow = self._layout.inventory.references.follow
        return any(
            each.target is target for path in resource.block.arguments for each in follow(resource, path).references
        )


def _local_address(resource: Resource) -> str:
    return f"{'' if resource.managed else 'data.'}{resource.type}.{resource.label}"


def _definitions(block: ResourceBlock, path: str) -> Iterator[tuple[ModuleCall | None, str, Attribute]]:
    """Yield the argument, then the inputs of module calls that give it its value, outwards."""
    call = block.call
    found = attributes_at(block.source, path) if block.source else []
    yield from ((None, path, attribute) for attribute in found)
    while len(variables := {each for a in found for each in re.findall(r"\bvar\.([\w-]+)", a.text)}) == 1:
        if call.source_call is None or call.parent is None:
            return
        name = variables.pop()
        found = attributes_at(call.source_call, name)
        yield from ((call, name, attribute) for attribute in found)
        call = call.parent
