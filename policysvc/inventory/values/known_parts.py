"""The known parts of the values that a configuration sets and its plan does not know."""

import json
import re
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.model import Computed, Resource
from policysvc.inventory.values import aws_computed
from policysvc.inventory.values.configured import NOT_UNTIL_APPLY, SECRET, ConfiguredAttribute, DynamicBlocks
from policysvc.inventory.values.from_plan import marks_of
from policysvc.inventory.values.resolver import Resolver
from policysvc.inventory.values.tags import Tags
from policysvc.terraform.plan.address import steps
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.marks import has_mark, marks_at
from policysvc.terraform.plan.model import Json
from policysvc.terraform.source.budget import Budget, OverBudget
from policysvc.terraform.source.values import (
    TextPart,
    Undecided,
    Unknown,
    Unsupported,
    as_text,
    awaited,
    first_unknown,
    is_derived,
)

_MADE_FROM = "a value made from "
# Attributes in which a provider repeats an argument beside them, with its own defaults.
_REPEATS = {
    "tags_all": ("tags",),
    "effective_labels": ("labels", "resource_labels", "user_labels"),
    "terraform_labels": ("labels", "resource_labels", "user_labels"),
    "effective_annotations": ("annotations",),
}


@dataclass(frozen=True)
class Hole:
    """A value that the configuration sets and the plan does not know."""

    reason: str  # a clause for a message, which quotes no value
    origin: str = ""  # what it waits for: `aws_s3_bucket.logs.arn`, `a value made from aws_eip.office.public_ip`

    @property
    def awaited(self) -> str:
        return self.origin.removeprefix(_MADE_FROM)

    @property
    def is_reference(self) -> bool:
        """Whether it is the whole of what `origin` names, and so equals every other hole with that origin."""
        return bool(self.origin) and not self.origin.startswith(_MADE_FROM)


@dataclass(frozen=True)
class PartialText:
    """Text of which some parts are known.

    In JSON, an unknown string is a hole between the quotes. A hole outside quotes is any JSON value.
    """

    parts: tuple[str | Hole, ...]


def has_holes(tree: Any) -> bool:
    if isinstance(tree, dict | list):
        return any(map(has_holes, tree.values() if isinstance(tree, dict) else tree))
    return isinstance(tree, Hole | PartialText)


class KnownParts:
    """Works out what is known of each unknown attribute that a configuration sets."""

    def __init__(self, resolver: Resolver, tags: Tags, dynamic_blocks: DynamicBlocks) -> None:
        self._resolver = resolver
        self._tags = tags
        self._dynamic_blocks = dynamic_blocks
        self._policies: dict[Resource, Any] = {}
        self._budget = Budget()

    def of(self, resource: Resource, attributes: Collection[str] | None = None) -> dict[str, Any]:
        """Return each top-level attribute with a part that is set and not planned, as a JSON-like tree.

        What only the provider computes stays as the plan has it. A tree has no holes if the source settles all of it.
        """
        if resource.leaves_state:
            return {}
        found = {}
        for name, mark in resource.unknown_marks.items():
            if (attributes is None or name in attributes) and has_mark(mark):
                try:
                    self._budget = Budget()
                    if (value := self._attribute(resource, name)) is not None:
                        found[name] = self._tree(value)
                except (OverBudget, RecursionError):
                    found[name] = Hole("it is too large to work out before apply")
        return found

    def _configured(self, resource: Resource, name: str) -> ConfiguredAttribute:
        return ConfiguredAttribute(resource, name, self._resolver, self._dynamic_blocks)

    def _attribute(self, resource: Resource, name: str) -> Any:
        """Return what is known of an attribute, or None if all that is unknown in it is left to the provider."""
        if _is_policy_text(resource, name):
            origin = f"{resource.address}.{name}"
            return Computed(f"{origin} is not known until apply", origin, resource)
        own = self._configured(resource, name)
        if name in _REPEATS and not own.is_set:
            return self._repeated(resource, name)
        if not own.is_set:
            return None
        return _with_repeats(own.value, resource.change["after_unknown"][name])

    def _repeated(self, resource: Resource, name: str) -> Any:
        argument = next(filter(resource.has, _REPEATS[name]), "")
        own = self._configured(resource, argument)
        tagging, tags = cloud_named(resource.cloud).tagging(resource), self._tags.of(resource)
        if not tagging or not tagging.effective or not tags or steps(tagging.own) != (argument,):
            return _standing_for(own.value) if own.is_set else None
        if not tags[1].complete:
            return _standing_for(own.value)
        if tags[1].is_known and not own.is_set:
            return None
        found = {key: follow(own.value, (key,)) if value is None else value for key, value in tags[1].values.items()}
        return {key: Unknown(NOT_UNTIL_APPLY) if value is None else value for key, value in found.items()}

    def _tree(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {str(key): self._tree(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._tree, value))
        if not isinstance(value, Unknown):
            return str(value) if isinstance(value, str) else value
        parts = [part if isinstance(part, str) else _hole(part) for part in _merged(self._text([value]))]
        return parts[0] if len(parts) == 1 else PartialText(tuple(parts))

    def _text(self, parts: Iterable[TextPart]) -> Iterator[str | Unknown]:
        """Yield the pieces of a text, with each unknown part opened as far as it can be."""
        for part in parts:
            self._budget.spend()
            if isinstance(part, str):
                yield self._budget.spend_on(part)
            elif isinstance(part, Unknown):
                inner = part.parts or self._predicted(part)
                yield from self._text(inner) if inner else [part]
            elif part.value.is_text:
                from policysvc.terraform.source.functions.encodings import escaped  # most checks need no function

                yield '"'
                yield from (escaped(each) if isinstance(each, str) else each for each in self._text([part.value]))
                yield '"'
            else:
                yield _standing_for(part.value)

    def _predicted(self, value: Unknown) -> list[TextPart]:
        """Return what a provider is sure to put in an attribute."""
        if not isinstance(value, Computed) or not value.resource or not value.origin:
            return []
        name = value.origin.removeprefix(f"{value.resource.address}.")
        if not value.resource.is_unknown(name):
            return []
        if name == "arn" and value.resource.cloud == "aws":
            start, is_all = aws_computed.start_of_arn(value.resource)
            # Every use of the ARN has the same start, so the rest may take its origin.
            return [start] if is_all else [start, Unknown(value.reason, value.origin)]
        return self._policy(value.resource) if _is_policy_text(value.resource, name) else []

    def _policy(self, document: Resource) -> list[TextPart]:
        from policysvc.terraform.source.functions.encodings import json_parts  # most checks need no function

        if document not in self._policies:
            self._policies[document] = []
            marks = marks_of(document)
            arguments = {
                name: _without_secrets(self._configured(document, name).value, marks_at(marks, name))
                for name in aws_computed.POLICY_ARGUMENTS
            }
            with suppress(Undecided, Unsupported):
                others = (self._documents(arguments[name]) for name in (aws_computed.SOURCES, aws_computed.OVERRIDES))
                self._policies[document] = list(json_parts(aws_computed.merged_policy(arguments, *others)))
        return list(self._policies[document])

    def _documents(self, texts: Any) -> list[Json]:
        if isinstance(texts, Unknown):
            raise Undecided
        return [_decoded(list(self._text([text]))) for text in texts or () if text]


def _is_policy_text(resource: Resource, name: str) -> bool:
    return resource.type == aws_computed.POLICY_TYPE and name in aws_computed.POLICY_RESULTS


def _hole(value: Unknown) -> Hole:
    if value.origin and not is_derived(value):
        return Hole(value.reason, value.origin)
    return Hole(value.reason, value.made_from and _MADE_FROM + value.made_from)


def _standing_for(value: Any) -> Unknown:
    """Return an unknown value that is made from this one."""
    unknown = first_unknown(value) or Unknown(NOT_UNTIL_APPLY)
    return Unknown(unknown.reason, made_from=awaited(unknown))


def _merged(parts: Iterable[str | Unknown]) -> list[Any]:
    runs = groupby((part for part in parts if part != ""), lambda part: isinstance(part, str))
    return [part for is_known, run in runs for part in (["".join(map(str, run))] if is_known else run)]


def _with_repeats(value: Any, unknown: Any) -> Any:
    """Make an attribute that repeats an unknown argument unknown too, inside a block such as `metadata`."""
    if isinstance(value, list):
        return [_with_repeats(item, follow(unknown, (at,))) for at, item in enumerate(value)]
    if not isinstance(value, dict) or not isinstance(unknown, dict):
        return value
    repeated = {name: [value.get(each) for each in _REPEATS[name]] for name in _REPEATS if unknown.get(name) is True}
    inner = {name: _with_repeats(item, unknown.get(name)) for name, item in value.items()}
    return inner | {name: _standing_for(own) for name, own in repeated.items() if first_unknown(own)}


def _without_secrets(value: Any, marks: Any) -> Any:
    """Make the marked parts unknown. Text made from a secret is not marked in the plan, so nothing would hide it."""
    if marks is True:
        return value and SECRET
    if isinstance(value, dict):
        return {name: _without_secrets(item, follow(marks, (name,))) for name, item in value.items()}
    if isinstance(value, list):
        return [_without_secrets(item, follow(marks, (at,))) for at, item in enumerate(value)]
    return value


def _decoded(parts: list[str | Unknown]) -> Any:
    """Return the value of JSON text that has unknown parts. Raises `Undecided` if they hide its structure."""
    token, text, is_quoted = uuid.uuid4().hex, "", False
    for at, part in enumerate(parts):
        if isinstance(part, str):
            text += part
            is_quoted ^= re.sub(r"\\.", "", part).count('"') % 2 == 1
        else:
            text += f"{token}{at}{token}" if is_quoted else f'{{"{token}":{at}}}'

    def restored(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(restored, value))
        if isinstance(value, dict):
            if token in value:
                return parts[value[token]]
            if any(token in key for key in value):
                raise Undecided
            return {key: restored(item) for key, item in value.items()}
        if not isinstance(value, str) or token not in value:
            return value
        pieces = [parts[int(piece)] if at % 2 else piece for at, piece in enumerate(value.split(token))]
        return as_text(_standing_for(pieces), pieces)

    try:
        return restored(json.loads(text))
    except ValueError:
        raise Undecided from None
