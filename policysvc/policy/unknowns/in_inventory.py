"""Corrects a native rule's findings for the values that it reads and the plan does not know.

The rule's twin is given an input in which they are marked, and which keeps the parts of them that the source shows.
"""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from typing import Any

from policysvc.inventory.model import Fact, Resource
from policysvc.inventory.targets.accounts import account_of
from policysvc.inventory.targets.settings import account_arguments
from policysvc.inventory.values.configured import NOT_UNTIL_APPLY
from policysvc.inventory.values.from_plan import marks_of
from policysvc.inventory.values.known_parts import Hole, PartialText
from policysvc.inventory.views.documents import RESOURCE_FIELDS
from policysvc.policy.opa.client import Opa
from policysvc.policy.rego.program import Program
from policysvc.policy.rego.reads import Reads
from policysvc.policy.subject import Subject
from policysvc.policy.unknowns.holes import holes_in, kind_of, why_unknown
from policysvc.policy.unknowns.markers import (
    MORE,
    Markers,
    UnknownValue,
    ValuePath,
    ask_twin,
    is_marked,
    with_placeholders,
    within_reach,
)
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.marks import unknown_paths
from policysvc.terraform.plan.model import Json

_NAME_REASON = "its name is not known until apply; a name from known values would settle it"


def with_unknowns(
    opa: Opa,
    program: Program,
    rule: str,
    subject: Subject,
    resources: Sequence[Resource],
    document: Callable[[], Json],
    plain: list[Json] | None,
) -> list[Json] | None:
    """Return a rule's findings, corrected for unknown values.

    `plain` is what the rule found with every unknown value left out, or None if it failed on that input.

    The result is in the same form, and has an "unknown" item for each resource that the rule could not judge.
    """
    reads = program.reads[rule]
    marked = MarkedInput(subject, reads, resources)
    if not (reached := within_reach(reads, marked.markers)):
        return plain
    answer = ask_twin(opa, program, rule, marked.over(document()), marked.markers, strict=True)
    if not answer.is_exact:
        return None if plain is None else [*plain, *_unjudged(answer.doubts, plain)]

    items = answer.value if isinstance(answer.value, list) else [answer.value]
    certain = [item for item in items if _is_certain(item)]
    doubts = answer.doubts + marked.markers.within([item for item in items if not _is_certain(item)])
    found = [item for item in certain if not is_marked(item)]
    # A rule that saw an unknown value as missing may have been wrong about its resource.
    misread = set() if _looks_for_unknowns(reads) else {each.address for each in reached if each.path[2] == "values"}
    seen = set(map(_text, found))
    found += [item for item in plain or () if _text(item) not in seen and misread.isdisjoint(_addresses(item))]
    named = {tuple(_addresses(item)) for item in found}
    found += [with_placeholders(item) for item in certain if is_marked(item) and tuple(_addresses(item)) not in named]
    return [*found, *_unjudged(doubts, found)]


def _is_certain(item: Any) -> bool:
    """Tell whether the rule gives this item whatever the unknown values are. Its message may still quote one."""
    if isinstance(item, dict):
        return not is_marked([item.get(key) for key in ("status", "addresses", "advisory", "new")])
    return not is_marked(item)


def _looks_for_unknowns(reads: Reads) -> bool:
    fields = {path[2] for path in reads.paths if len(path) > 2}
    return "unknown" in fields or ("unknown_paths" in fields and ("lib", "attribute", "read") not in reads.rules)


def _unjudged(doubts: Sequence[UnknownValue], found: Sequence[Json]) -> list[Json]:
    """Return an item for each doubt, unless the rule has itself said that it cannot judge that resource."""
    told = {address for item in found for address in _addresses(item) if item.get("status") == "unknown"}
    reasons = dict.fromkeys((place.address, place.reason) for place in doubts if place.address not in told)
    return [{"status": "unknown", "addresses": [address], "message": reason} for address, reason in reasons]


def _addresses(item: Any) -> list[str]:
    """Return an item's addresses. An item of the wrong form is refused later, with advice."""
    addresses = item.get("addresses") if isinstance(item, dict) else None
    return [each for each in addresses if isinstance(each, str)] if isinstance(addresses, list) else []


def _text(item: Any) -> str:
    return json.dumps(item, sort_keys=True)


class MarkedInput:
    def __init__(self, subject: Subject, reads: Reads, resources: Sequence[Resource]) -> None:
        self.markers = Markers()
        self._subject = subject
        self._reaches = cache(reads.reaches)
        self._lists = {
            "resources": [each for each in resources if each.managed],
            "data_sources": [each for each in resources if not each.managed],
        }
        self._values = {each: self._marked_values(name, each) for name, found in self._lists.items() for each in found}
        self._fields = {
            each: dict(self._marked_fields(name, each)) for name, found in self._lists.items() for each in found
        }

    def over(self, document: Json) -> Json:
        """Put the markers into an input. `document` is the rule's ordinary input, for the same resources."""
        return document | {
            name: [self._marked(resource, entry) for resource, entry in zip(found, document[name], strict=True)]
            for name, found in self._lists.items()
            if document.get(name)
        }

    def _marked(self, resource: Resource, entry: Json) -> Json:
        entry = entry | self._fields[resource]
        if values := self._values[resource]:
            entry["values"] = entry.get("values", {}) | {name: marked for name, (_, marked) in values.items()}
            if "unknown_paths" in entry:
                entry["unknown_paths"] = [left for path in entry["unknown_paths"] for left in _left(path, values)]
        return entry

    def _marked_values(self, listed_in: str, resource: Resource) -> dict[str, tuple[Any, Any]]:
        """Return each attribute's known parts, and the same with markers."""
        marks = resource.change.get("after_unknown")
        names = [name for name, mark in marks.items() if mark] if isinstance(marks, dict) else []
        names = [name for name in names if self._reaches((listed_in, 0, "values", name))]
        trees = self._subject.inventory.known_parts.of(resource, names) if names else {}
        found = {}
        for name, tree in trees.items():
            sensitive = True if marks_of(resource) is True else follow(marks_of(resource), (name,))
            tree = _without_secrets(tree, sensitive)
            found[name] = tree, self._with_markers(tree, resource, (listed_in, 0, "values"), (name,))
            self._note_known_parts(tree, resource, (listed_in, 0, "values"), name)
        return found

    def _note_known_parts(self, tree: Any, resource: Resource, start: ValuePath, name: str) -> None:
        """Record the parts that only the source shows.

        The ordinary input lacks these, so the twin must judge a rule that reads one, even if it reads no hole.
        """
        for below in unknown_paths(resource.change["after_unknown"][name]):
            if not isinstance(follow(tree, below), Hole | PartialText | None):
                reason = why_unknown((name, *below), Hole(NOT_UNTIL_APPLY), self._subject, source_may_help=False)
                self.markers.add(UnknownValue(resource.address, resource.type, (*start, name, *below), reason), "u")

    def _with_markers(self, tree: Any, resource: Resource, start: ValuePath, path: ValuePath) -> Any:
        def marker(hole: Hole, is_text: bool) -> str:
            reason = why_unknown(path, hole, self._subject, source_may_help=not hole.is_reference)
            place = UnknownValue(resource.address, resource.type, (*start, *path), reason)
            return self.markers.add(place, kind_of(hole, is_text=is_text))

        match tree:
            case Hole():
                return marker(tree, is_text=False)
            case PartialText(parts):
                return "".join(marker(part, is_text=True) if isinstance(part, Hole) else part for part in parts)
            case list():
                return [self._with_markers(item, resource, start, (*path, at)) for at, item in enumerate(tree)]
            case dict():
                return {key: self._with_markers(item, resource, start, (*path, key)) for key, item in tree.items()}
        return tree

    def _marked_fields(self, listed_in: str, resource: Resource) -> Iterator[tuple[str, Any]]:
        """Mark the fields that are null where policysvc could not work them out."""
        inventory = self._subject.inventory

        def marker(reason: str, *path: str, kind: str = "n") -> str:
            return self.markers.add(UnknownValue(resource.address, resource.type, (listed_in, 0, *path), reason), kind)

        def is_read(field: str) -> bool:
            return self._reaches((listed_in, 0, field)) and not resource.leaves_state

        has_account = bool(account_arguments(resource.provider))
        facts = {
            "region": resource.regional and resource.region,
            "provider_region": resource.provider.has_regions and resource.provider.region,
            "account": has_account and is_read("account") and account_of(resource, inventory.facts),
            "provider_account": has_account and resource.provider.account,
        }
        for field, fact in facts.items():
            if isinstance(fact, Fact) and fact.value is None and is_read(field):
                yield field, marker(_why(field, fact), field)
        if is_read("name") and RESOURCE_FIELDS["name_unknown"](inventory, resource):
            parts = self._name_parts(resource)
            kind = "t" if parts[1:] else "n"
            yield (
                "name",
                "".join(part if isinstance(part, str) else marker(_NAME_REASON, "name", kind=kind) for part in parts),
            )
        tags = RESOURCE_FIELDS["tags"](inventory, resource) if is_read("tags") else None
        if tags and tags["doubt"]:
            values = {
                key: marker(tags["doubt"], "tags", "values", key, kind="t") if value is None else value
                for key, value in tags["values"].items()
            }
            more = {} if tags["complete"] else {MORE: marker(tags["doubt"], "tags", "values", kind="m")}
            yield "tags", tags | {"values": values | more}

    def _name_parts(self, resource: Resource) -> tuple[str | Hole, ...]:
        inventory, hole = self._subject.inventory, Hole(NOT_UNTIL_APPLY)
        attribute = RESOURCE_FIELDS["name_attribute"](inventory, resource) or "name"
        if inventory.names.is_sensitive(resource):
            return (hole,)
        if isinstance(written := inventory.known_parts.of(resource, [attribute]).get(attribute), PartialText):
            return written.parts
        prefix = resource.values.get(f"{attribute}_prefix") or resource.values.get("name_prefix")
        return (prefix, hole) if isinstance(prefix, str) else (hole,)


def _why(field: str, fact: Fact) -> str:
    return f"its {field.replace('_', ' ')} is not known: {'; '.join(fact.evidence) or 'the plan does not show it'}"


def _without_secrets(tree: Any, sensitive: Any) -> Any:
    """Make each partly known secret one hole.

    The known parts of a sensitive value are in no plan, so a message that quoted them could not be masked.
    """
    if sensitive is True and not isinstance(tree, Hole) and holes_in(tree):
        return Hole("it is sensitive and not known until apply")
    if isinstance(tree, dict) and isinstance(sensitive, dict):
        return {key: _without_secrets(item, sensitive.get(key)) for key, item in tree.items()}
    if isinstance(tree, list) and isinstance(sensitive, list):
        return [_without_secrets(item, follow(sensitive, (at,))) for at, item in enumerate(tree)]
    return tree


def _left(path: list[str | int], values: dict[str, tuple[Any, Any]]) -> Collection[list[str | int]]:
    """Return what is still unknown of a path that the plan has as unknown."""
    tree = follow(values[str(path[0])][0], tuple(path[1:])) if path[0] in values else None
    return [path] if tree is None else [[*path, *below] for below in dict(holes_in(tree))]
