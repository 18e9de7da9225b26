"""The target of each provider configuration that is not of the three clouds: its cluster, server or owner.

A target has a text only if that means the same in every workspace and holds no secret. Any other target is unknown,
and has one origin for all the configurations that are proved to share it.
"""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.model import Fact, Provider, Resolved
from policysvc.inventory.targets.settings import frozen, label_of
from policysvc.inventory.values.from_plan import Site
from policysvc.inventory.values.resolver import UNSET, Resolver
from policysvc.model.run import HIDDEN
from policysvc.providers.declaration import Target, TargetPart, is_local_address, usual_address, usual_form
from policysvc.terraform.plan.expressions import constant, follow, is_constant
from policysvc.terraform.source.values import Unknown, sensitive_parts, unmarked

_NAMED_AS_ADDRESS = re.compile(r"(host|hostname|endpoint|address|addr|url|fqdn|server)$")
_NAME = re.compile(r"[\w./-]*")


class _Value(NamedTuple):
    """What one configuration gives for a part of its target."""

    proof: Hashable | None  # equal for provably equal values, and None if nothing is proved; it may be secret
    text: str | None = None
    evidence: tuple[str, ...] = ()


_NOT_GIVEN = _Value("not given")


def settle_targets(
    providers: Sequence[Provider],
    resolver: Resolver,
    facts: CloudFacts,
    mapped: Mapping[str, str],
    environment: Mapping[str, str],
) -> None:
    """Set each provider's target. `mapped` is the operator's word, by provider, for one that the plan does not show."""
    origins: dict[Hashable, str] = {}
    for provider in sorted(providers, key=lambda provider: (len(provider.address), provider.address)):
        provider.target = target = facts.declarations.target(provider.cloud)
        if provider.candidates:
            continue
        if target is None:
            provider.account = Fact(None, origin=f"target of {label_of(provider)}")
            continue
        reader = _TargetReader(provider, target, resolver, environment)
        values = {part: reader.part(part) for part in target.parts}
        provider.account = reader.fact(list(values.values()), origins)
        for part in (part for part in target.parts if part.continued_by):
            above = reader.fact([value for each, value in values.items() if each is not part], origins)
            provider.nesting = (above, reader.fact([values[part]], origins))
    _apply_mapping([each for each in providers if each.target and not each.candidates], mapped)


def _apply_mapping(providers: Sequence[Provider], mapped: Mapping[str, str]) -> None:
    """Apply the operator's mapping where a provider has one unknown target. It cannot choose among several."""
    for name in {each.target.provider for each in providers if each.target}:
        members = [each for each in providers if each.target and each.target.provider == name]
        if len({each.account.origin for each in members}) > 1 or members[0].account.value is not None:
            continue
        for provider in members:
            if name not in mapped:
                provider.mapping_key = name
                continue
            provider.account = Fact(mapped_account(mapped[name]), ("policysvc.hcl gives it for this workspace",))
            provider.nesting = provider.nesting and (provider.account, provider.nesting[1])


def mapped_account(text: str) -> str:
    return ("://" in text and usual_address(text)) or text


class _TargetReader:
    """Reads the parts of one configuration's target."""

    def __init__(self, provider: Provider, target: Target, resolver: Resolver, environment: Mapping[str, str]) -> None:
        self._provider = provider
        self._target = target
        self._resolver = resolver
        self._environment = environment

    def fact(self, values: Sequence[_Value], origins: dict[Hashable, str]) -> Fact:
        provider, target = self._provider, self._target
        if all(value.text is not None for value in values):
            pieces = (part.after + value.text for part, value in zip(target.parts, values, strict=False) if value.text)
            evidence = tuple(step for value in values for step in value.evidence)
            return Fact("".join(pieces)[1:], evidence or (f"{provider.address} leaves it at the default",))
        proofs = [value.proof for value in values]
        if _NOT_GIVEN in values:
            proofs += [self._proof(self._argument(argument)[0], [argument]) for argument in target.otherwise]
        shared = (len(values), provider) if None in proofs else (target.provider, *proofs)
        if shared not in origins:
            origins[shared] = f"{target.word} {len(origins) + 1}, of {label_of(provider)}"
        wanted = target.path(next(p for p, v in zip(target.parts, values, strict=False) if v.text is None).arguments[0])
        reason = next(
            (step for value in values if value.text is None for step in value.evidence),
            f"{provider.address} does not set {wanted}; setting it would settle it",
        )
        return Fact(None, (reason,), origins[shared])

    def part(self, part: TargetPart) -> _Value:
        if not self._provider.module.lineage()[-1].call.config:
            return _Value("in state", evidence=("state does not show a provider's settings",))
        for argument in part.arguments:
            found, is_sensitive = self._argument(argument, is_address=part.form == "address")
            if found.value not in (None, ""):
                return self._given(
                    part, found, f"{self._target.path(argument)} of {self._provider.address}", is_sensitive
                )
        for name in filter(self._environment.get, part.variables):
            found = Resolved(self._environment[name], (f"the workspace sets {name}",))
            return self._given(part, found, f"the workspace's {name}", found.value == HIDDEN)
        return _NOT_GIVEN if part.default is None else _Value(part.default, part.default)

    def _given(self, part: TargetPart, found: Resolved, subject: str, is_sensitive: bool) -> _Value:
        is_address, text = part.form == "address", None
        if isinstance(found.value, str | int):
            text = usual_address(str(found.value)) if is_address else str(found.value)
            text = text and usual_form(part, text)
        proof = self._proof(found, part.arguments, is_address=is_address)
        if proof is None or isinstance(found.value, Unknown):
            why = f"a plan does not show all of it; {self._provider.module.call.why_no_source}"
            if isinstance(found.value, Unknown) and not is_sensitive:
                why = found.value.reason
            return _Value(proof, evidence=(f"{subject} is not known: {why}",))
        proof = proof if text is None else text
        if is_sensitive:
            return _Value(proof, evidence=(f"{subject} is sensitive; an account_mapping would settle it",))
        if (
            text is None
            or part.form == "local"
            or (is_local_address(text) if is_address else not _NAME.fullmatch(text))
        ):
            why = "may mean something else in another workspace; an account_mapping would settle it"
            return _Value(proof, evidence=(f"{subject} {why}",))
        return _Value(proof, text, found.evidence or (f"{subject} gives it",))

    @staticmethod
    def _proof(found: Resolved, arguments: Sequence[str], *, is_address: bool = False) -> Hashable | None:
        """Return a key that is equal for provably equal values, or None if nothing is proved.

        A plan shows `var.x` and `"a.${var.x}"` alike, so it is believed only if its form or name is the whole's.
        """
        value, reference = found.value, found.inferred_from
        if reference and value is not None:
            is_named = any(argument.rpartition(".")[2].removesuffix("_id") in reference for argument in arguments)
            is_url = isinstance(value, str) and "://" in value
            if not (is_named or (is_address and (is_url or _NAMED_AS_ADDRESS.search(reference)))):
                return None
            if isinstance(value, Unknown) and value.origin and not _NAMED_AS_ADDRESS.search(value.origin):
                return value.origin, reference  # the origin may be that of a whole object
        if isinstance(value, Unknown):
            pieces = [each for each in _pieces(value) if not (is_address and each in ("https://", "http://"))]
            return frozen(value) if None in pieces else tuple(pieces)
        return frozen(value)

    def _argument(self, argument: str, *, is_address: bool = False) -> tuple[Resolved, bool]:
        """Return an argument's value, and whether it is sensitive."""
        path = self._target.path(argument)
        found = self._resolver.provider_argument(self._provider, path)
        if found.value is None and "." in path:
            found = self._member(path, is_address)
            return found._replace(value=unmarked(found.value)), bool(sensitive_parts(found.value))
        return found, (self._provider, path) in self._resolver.sensitive_arguments

    def _member(self, path: str, is_address: bool) -> Resolved:
        """Return a member of an object such as helm's `kubernetes = {...}`, for which a plan has one expression."""
        provider, (head, *rest) = self._provider, path.split(".")
        expression = provider.expressions.get(head)
        if is_constant(expression):
            return Resolved(follow(constant(expression), rest))
        references = follow(expression, ("references",))
        if not references or provider.module.call.source:
            return UNSET
        addresses = [each for each in dict.fromkeys(references) if is_address and _NAMED_AS_ADDRESS.search(each)]
        if len(addresses) == 1:
            site = Site(provider.module, provider.key)
            return self._resolver.from_plan.value_with_marks(site, {"references": addresses})
        # Beside a host that is known, the members that would override it are rare enough to overlook.
        is_needed = is_address or rest[-1] in self._target.otherwise
        reason = f"a plan does not show the members of {head}; {provider.module.call.why_no_source}"
        return Resolved(Unknown(reason)) if is_needed else UNSET


def _pieces(value: Any) -> Iterator[Hashable | None]:
    if isinstance(value, Unknown) and value.parts:
        for part in value.parts:
            yield from _pieces(part)
    elif value != "":
        yield frozen(value) if isinstance(value, str | Unknown) else None
