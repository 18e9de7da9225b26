"""What counts as the same change: a keyed digest of all that a plan does to a finding's addresses."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from policysvc.inventory.model import Provider, Resource
from policysvc.inventory.values.dependencies import ValueInputs
from policysvc.inventory.values.resolver import provider_block
from policysvc.inventory.views.estate import State
from policysvc.model.report import Finding
from policysvc.policy.subject import Subject
from policysvc.service.hashing import KeyedHash
from policysvc.terraform.plan.address import without_keys
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Json
from policysvc.terraform.source.syntax import Block


class _Part(NamedTuple):
    """What a plan does at one address."""

    digest: str
    hides_expression: bool  # as in `Inputs`
    hides_value: bool


class PlannedChanges:
    def __init__(self, subject: Subject, secret: bytes) -> None:
        self._subject = subject
        self._inventory = subject.inventory
        self._hash = KeyedHash(secret)
        self._of_address = cache(self._address)
        self._of_everything = cache(self._everything)
        self._of_inputs = cache(self._digest_inputs)

    def digest(self, finding: Finding, *, is_builtin: bool = False) -> str | None:
        """Return the digest of the changes, or None if they could differ unseen, so no approval may cover them."""
        addresses = sorted(finding.addresses) or [""]
        parts = [self._of_address(address) for address in addresses]
        if finding.unknown:  # the unknown value may be its provider's, as a region or a default tag is
            parts += map(self._provider_unknowns, self._providers_at(addresses))
        texts = [part.digest for part in parts] + self._holders(finding)
        # A built-in rule that has judged does not depend on unknown values. Any other rule may.
        if any(
            (finding.unknown and part.hides_expression) or ((finding.unknown or not is_builtin) and part.hides_value)
            for part in parts
        ):
            # TFE's id for the uploaded files stands for what we cannot read of them.
            version = self._subject.run.configuration_version_id
            return self._hash(*texts, version, self._of_everything().digest) if version else None
        return self._hash(*texts)

    def _address(self, address: str) -> _Part:
        thing = self._inventory.by_address.get(address)
        if isinstance(thing, Resource):
            return self._part([thing])
        if isinstance(thing, Provider):
            return self._part(thing.resources, _place(thing), thing.expressions, _written(provider_block(thing)))
        if call := self._inventory.declarations.calls.get(without_keys(address)):
            inside = (
                each for each in self._inventory.resources if without_keys(each.address).startswith(f"{call.path}.")
            )
            return self._part(inside, call.call.get("source"), call.call.get("version_constraint"))
        return self._of_everything()  # a finding that names no part of the plan may be about any

    def _everything(self) -> _Part:
        document = self._inventory.plan.document
        return self._part(
            self._inventory.resources,
            document.get("configuration"),
            document.get("variables"),
            document.get("terraform_version"),
        )

    def _providers_at(self, addresses: Iterable[str]) -> Iterator[Provider]:
        for thing in filter(None, map(self._inventory.by_address.get, addresses)):
            yield thing.provider if isinstance(thing, Resource) else thing

    def _provider_unknowns(self, provider: Provider) -> _Part:
        return self._with_inputs(self._inventory.dependencies.of(provider))

    def _part(self, resources: Iterable[Resource], *more: object) -> _Part:
        listed = sorted(resources, key=lambda each: each.address)
        inputs = [each for resource in listed for each in self._inventory.dependencies.of(resource)]
        return self._with_inputs(inputs, {each.address: _planned(each) for each in listed}, more)

    def _with_inputs(self, inputs: Sequence[ValueInputs], *planned: object) -> _Part:
        return _Part(
            self._hash(_text(planned), *(self._of_inputs(each) for each in inputs if each.contents)),
            any(each.hides_expression for each in inputs),
            any(each.hides_value for each in inputs),
        )

    def _digest_inputs(self, inputs: ValueInputs) -> str:
        planned = {each.address: _planned(each) for each in inputs.resources}
        return self._hash(_text(planned), *sorted(map(_text, inputs.contents)))

    def _holders(self, finding: Finding) -> list[str]:
        """List who else has the finding's names. A reservation is one run's, and a held name outlasts runs."""
        by_address = self._subject.estate_matches.get("holders", {})
        return sorted(
            _text([address, holder["workspace"], holder["address"], holder["state"]])
            + (holder["run_id"] if holder["state"] == State.RESERVED else "")
            for address in finding.addresses
            for holder in by_address.get(address, ())
            if not holder["other_region"] and (finding.unknown or not (holder["unknown"] or holder["lapsed"]))
        )


def _text(value: object) -> str:
    return json.dumps(value, sort_keys=True, default=repr)


def _place(provider: Provider) -> Sequence[str | None]:
    return provider.address, provider.region.value, provider.account.value


def _planned(resource: Resource) -> list[Any]:
    """Describe a resource's change and its place, since a provider may be pointed elsewhere for the same change."""
    change = resource.change
    what = [change.get("actions"), change.get("importing"), follow(change, ("before", "id")), len(resource.deposed)]
    where = [resource.region.value, _place(resource.provider)]
    unsettled: list[Any] = [{}, resource.block.config.get("provisioners"), []]  # in the form that stored approvals have
    return [*what, *where, _new_values(resource.action, change), unsettled]


def _written(block: Block | None) -> list[Any]:
    """Return a block's arguments and nested blocks, without their layout."""
    if block is None:
        return []
    arguments = [(name, each.text.split()) for name, each in block.attributes.items()]
    return [*sorted(arguments), *((each.labels, _written(each)) for each in block.blocks)]


def _new_values(action: str, change: Json) -> Any:
    """Return the values that change. A refresh alters some of the rest, such as a last backup's time."""
    before, after = change.get("before") or {}, change.get("after") or {}
    if action in ("update", "no-op") and not change.get("importing"):
        after = {name: after.get(name) for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
    return after, change.get("after_unknown")
