"""Lists the resources that a conftest or HCP policy could not judge. Its verdict stays that of its own tool."""

from collections.abc import Callable, Collection, Iterator
from functools import cache, cached_property
from typing import Any

from policysvc.inventory.model import Resource
from policysvc.inventory.values.configured import NOT_UNTIL_APPLY
from policysvc.inventory.values.known_parts import Hole
from policysvc.model.report import Unchecked
from policysvc.policy.opa.client import Opa
from policysvc.policy.rego.program import Program
from policysvc.policy.rego.reads import Key, Reads
from policysvc.policy.subject import Subject
from policysvc.policy.unknowns.holes import holes_in, why_unknown
from policysvc.policy.unknowns.markers import Markers, UnknownValue, ValuePath, ask_twin, within_reach
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Json


def unjudged(
    opa: Opa, program: Program, query: str, subject: Subject, plan_at: ValuePath, as_input: Callable[[Json], Json]
) -> Iterator[Unchecked]:
    """Yield the resources for which a query's result depends on an unknown value.

    `plan_at` is where the plan lies in the policy's input, which `as_input` makes from a plan.
    """
    marked = _MarkedPlan(subject, program.reads[query], plan_at)
    plan = marked.document()
    if not within_reach(program.reads[query], marked.markers):
        return
    answer = ask_twin(opa, program, query, as_input(plan), marked.markers, strict=False)
    doubts = answer.doubts + marked.markers.within(answer.value)
    for address, reason in dict.fromkeys((place.address, place.reason) for place in doubts):
        yield Unchecked(address, subject.secrets.mask(reason), (query,))


def _may_be_unknown(marks: Any, attributes: Collection[Key] | None) -> bool:
    """Return whether a change's `after_unknown` has marks for one of the attributes or, with None, for any."""
    return type(marks) is dict and any(marks.values() if attributes is None else map(marks.get, attributes))


class _MarkedPlan:
    """A plan in which each value that is set and not known is a marker, with none of its known parts."""

    def __init__(self, subject: Subject, reads: Reads, plan_at: ValuePath) -> None:
        self.markers = Markers()
        self._subject = subject
        self._reaches = reads.reaches
        self._names_read = cache(reads.keys_reached)
        self._plan_at = plan_at

    def document(self) -> Json:
        plan = dict(self._subject.plan.document)
        if self._reaches(path := (*self._plan_at, "resource_changes", 0, "change", "after")):
            read = self._names_read(path)
            plan["resource_changes"] = [
                self._change(each, path) if _may_be_unknown(each["change"].get("after_unknown"), read) else each
                for each in self._subject.plan.changes
            ]
        if self._reaches(path := (*self._plan_at, "planned_values", "root_module")) and follow(plan, path[-2:]):
            root = self._module(plan["planned_values"]["root_module"], path)
            plan["planned_values"] = plan["planned_values"] | {"root_module": root}
        return plan

    @cached_property
    def _marks(self) -> dict[str, Any]:
        return {each["address"]: each["change"].get("after_unknown") for each in self._subject.plan.changes}

    def _change(self, entry: Json, path: ValuePath) -> Json:
        known = entry["change"].get("after")
        marked = self._values(entry, known, path)
        return entry if marked is known else entry | {"change": entry["change"] | {"after": marked}}

    def _module(self, module: Json, path: ValuePath) -> Json:
        module = dict(module)
        if resources := module.get("resources"):
            at = (*path, "resources", 0, "values")
            module["resources"] = [each | {"values": self._values(each, each.get("values"), at)} for each in resources]
        if children := module.get("child_modules"):
            module["child_modules"] = [self._module(each, (*path, "child_modules", 0)) for each in children]
        return module

    def _values(self, entry: Json, values: Any, start: ValuePath) -> Any:
        marks: Any = self._marks.get(entry["address"])
        read = self._names_read(start)
        if not isinstance(values, dict) or not _may_be_unknown(marks, read):
            return values
        names = [name for name, mark in marks.items() if mark and (read is None or name in read)]
        inventory = self._subject.inventory
        if not isinstance(resource := inventory.by_address.get(entry["address"]), Resource):
            return values
        trees = inventory.known_parts.of(resource, names)
        return values | {
            name: self._marked(tree, marks[name], resource, start, (name,)) for name, tree in trees.items()
        }

    def _marked(self, tree: Any, mark: Any, resource: Resource, start: ValuePath, path: ValuePath) -> Any:
        if isinstance(tree, Hole) or (mark is True and tree is not None):
            hole = next((hole for _, hole in holes_in(tree)), Hole(NOT_UNTIL_APPLY))
            reason = why_unknown(path, hole, self._subject, source_may_help=False)
            # A plan leaves an unknown attribute out, but keeps the place of an unknown item of a list.
            kind = "u" if isinstance(path[-1], int) else "m"
            return self.markers.add(UnknownValue(resource.address, resource.type, (*start, *path), reason), kind)
        if isinstance(tree, dict | list):
            members = tree.items() if isinstance(tree, dict) else enumerate(tree)
            marked = {
                key: self._marked(item, follow(mark, (key,)), resource, start, (*path, key)) for key, item in members
            }
            return marked if isinstance(tree, dict) else list(marked.values())
        return tree
