"""Tells why a rule reported nothing about one resource or provider.

Either the rule was never shown it, or OPA traces the rule over it alone and we show the line where it stopped.
"""

import json
import re
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

from policysvc.inventory.model import Provider, Resource
from policysvc.inventory.views.traits import TRAITS
from policysvc.policy.input import policy_input
from policysvc.policy.sets.native_dialect import NativeDialect
from policysvc.policy.sets.policy_set import PolicySet
from policysvc.policy.subject import Subject
from policysvc.redaction.documents import masked
from policysvc.render.summary import shortened
from policysvc.terraform.plan.address import without_keys
from policysvc.terraform.plan.model import Json, Plan
from policysvc.testing.rego_trace import Stop, furthest_stop
from policysvc.testing.staging import StagedSet
from policysvc.tools.shrink import narrowed

MAX_STOPS = 3
MAX_LINE = 110
# A line that reads one of these chooses what the rule is about. Any other line tests it.
_SELECTS = re.compile(r"\.(type|mode|cloud|regional|actions?|provider_name)\b")


class RuleStatus(StrEnum):
    """What a rule made of a resource, in the order in which they are shown."""

    FAILED = "failed"
    ADVISORY = "advisory"
    WAIVED = "waived"
    UNCHECKED = "unchecked"
    PASSED = "passed"
    NOT_APPLICABLE = "not-applicable"
    OFF = "off"


@dataclass(frozen=True)
class RuleOutcome:
    result: RuleStatus
    why: str
    details: tuple[str, ...] = ()


def passed(why: str, *details: str) -> RuleOutcome:
    return RuleOutcome(RuleStatus.PASSED, why, details)


def not_applicable(why: str, *details: str) -> RuleOutcome:
    return RuleOutcome(RuleStatus.NOT_APPLICABLE, why, details)


def unseen(policies: PolicySet, rule: str, thing: Resource | Provider, subject: Subject) -> RuleOutcome | None:
    dialect = policies.dialect_of(rule)
    if not isinstance(dialect, NativeDialect):
        return None
    narrowing = dialect.narrowing(rule, subject)
    if isinstance(thing, Provider):
        return not_applicable("it judges resources") if any(narrowing) else None
    if not dialect.reads_resources(rule):
        return not_applicable("it reads no resource")
    if not thing.managed and not dialect.reads_resources(rule, "data_sources"):
        return not_applicable("it is a data source")
    if not narrowing.has_type(thing.type):
        return not_applicable(f"it judges only {', '.join(narrowing.types)}")
    if not narrowing.traits or any(thing in subject.resources_with(trait) for trait in narrowing.traits):
        return None
    # Without an estate, nothing was compared, so that is no reason for a pass.
    weighed = [trait for trait in narrowing.traits if subject.estate or trait != "known_elsewhere"]
    if not weighed:
        return not_applicable("it judges against other workspaces and earlier applies, which explain does not read")
    return passed("; ".join(TRAITS[trait].absence for trait in weighed))


class RuleTracer:
    def __init__(self, policies: PolicySet, stage: StagedSet, thing: Resource | Provider, subject: Subject) -> None:
        self._policies, self._stage, self._thing, self._subject = policies, stage, thing, subject
        native = (dialect for dialect in policies.dialects if isinstance(dialect, NativeDialect))
        self._native = {name: metadata for dialect in native for name, metadata in dialect.metadata.items()}

    def reason(self, rule: str, *, fails_unnamed: bool) -> RuleOutcome:
        """Say why a rule did not name the thing. `fails_unnamed`: the rule has a finding that names no address."""
        if isinstance(self._thing, Provider) and rule not in self._native:
            return not_applicable("it reads the plan, and names no provider")
        document = self._input(rule)
        if (trace := self._trace(rule, document)) is None:
            return passed("it reports nothing about this one, and cannot be traced without the rest of the plan")
        found, stops = trace
        fires = self._is_cause(rule, found)
        if found and not fires:
            return not_applicable("what it reports is about something else, and is the same without this one")
        if fires and fails_unnamed:
            return RuleOutcome(
                RuleStatus.FAILED, "it fails the plan without naming a resource, and fails on this one alone"
            )
        if fails_unnamed:
            return RuleOutcome(
                RuleStatus.UNCHECKED, "it fails the plan without naming a resource, but not on this one alone"
            )
        if fires:
            return passed("it would fire on this one alone, but not with the rest of the plan")
        tested = [stop for stop in stops if self._tests_it(stop, rule)]
        if tested:
            safe = self._without_secrets(rule, document, stops)
            details = [line for stop in tested[:MAX_STOPS] for line in self._lines(stop, stop in safe)]
            return passed(f"stops at {', '.join(map(self._place, tested[:MAX_STOPS]))}", *details)
        if not stops:
            return not_applicable("nothing in it reaches this one")
        more = f" (and {len(stops) - 1} more)" if len(stops) > 1 else ""
        why = f"stops at {self._place(stops[0])}{more}: {self._lines(stops[0], False)[0]}"
        # A rule that picks resources by a trait has weighed each one that it sees.
        return passed(why) if rule in self._native and self._native[rule].narrowing.traits else not_applicable(why)

    def _is_cause(self, rule: str, found: list[Any]) -> bool:
        """Tell whether the thing is why the rule fires.

        A rule that reads the configuration or the run may fire with no resource at all.
        """
        if not found or rule in self._native:
            return bool(found)
        empty = replace(self._subject, plan=Plan(narrowed(self._subject.plan.document, ())))
        regardless, _ = self._trace(rule, self._policies.dialect_of(rule).input(empty)) or ([], [])
        block = ".".join(without_keys(self._thing.address).split(".")[-2:])
        names_it = re.compile(rf"\b{re.escape(block)}(?![\w-])")
        return any(each not in regardless or names_it.search(json.dumps(each)) for each in found)

    def _input(self, rule: str) -> Json:
        if rule not in self._native:
            return self._policies.dialect_of(rule).input(self._narrow_subject)
        if isinstance(self._thing, Resource):
            return policy_input(self._subject, resources=[self._thing])
        document = policy_input(self._subject, resources=[])
        return document | {
            "providers": [each for each in document["providers"] if each["address"] == self._thing.address]
        }

    @cached_property
    def _narrow_subject(self) -> Subject:
        return replace(self._subject, plan=Plan(narrowed(self._subject.plan.document, {self._thing.address})))

    def _trace(self, rule: str, document: Json) -> tuple[list[Any], list[Stop]] | None:
        query = self._policies.dialect_of(rule).query(rule)
        options = ("--stdin-input", "--explain=full", "--disable-indexing")
        done = self._stage.run("eval", *options, "--", query, document=document)
        if done.returncode:
            # What OPA says of the failure may quote the plan, and the rule did cope with the whole of it.
            return None
        reply = json.loads(done.stdout)
        found = next((result["expressions"][0]["value"] for result in reply.get("result", ())), None)
        if rule in self._native:
            found = [each for each in found or () if self._thing.address in each["addresses"]]
        events = reply.get("explanation") or []
        stops = (stop for body in self._bodies(events, 0) for stop in self._stops(events, body))
        results = found if isinstance(found, list) else [found] if found else []
        return results, list({(stop.file, stop.line): stop for stop in stops}.values())

    def _bodies(self, events: list[Json], parent: int, line: int | None = None) -> list[int]:
        """Return the author's own bodies that the parent entered, from one of its lines or from any."""
        found, current = [], None
        for event in events:
            place = event["Location"] or {"file": "", "row": 0}
            if event["QueryID"] == parent and event["Op"] == "Eval":
                current = place["row"]
            elif event["Op"] == "Enter" and event["ParentID"] == parent != event["QueryID"] and line in (None, current):
                head = self._stage.line(place["file"], place["row"])
                if head and "finding.unknown(" not in head:
                    found.append(event["QueryID"])
        return found

    def _stops(self, events: list[Json], body: int) -> list[Stop]:
        """Return where a body stopped. A line that fails because a helper gave nothing is explained by the helper."""
        stop = furthest_stop(events, body)
        if stop and stop.negated:
            return [stop]
        succeeded = {event["QueryID"] for event in events if event["Op"] == "Exit"}
        if stop is None:  # its value is a comprehension, or comes from other rules
            return [each for inner in self._bodies(events, body) for each in self._stops(events, inner)]
        helpers = self._bodies(events, body, stop.line)
        if succeeded.intersection(helpers):
            return [stop]
        return [each for helper in helpers for each in self._stops(events, helper)] or [stop]

    def _tests_it(self, stop: Stop, rule: str) -> bool:
        is_about_it = rule not in self._native or self._thing.address in stop.addresses
        selects = _SELECTS.search(self._stage.line(stop.file, stop.line))
        return is_about_it and not selects and (stop.is_known or stop.negated)

    def _without_secrets(self, rule: str, document: Json, stops: list[Stop]) -> list[Stop]:
        """Return the stops that a trace without the secrets gives.

        Masking cannot catch what is worked out from a secret, such as its length. Tracing without it can.
        """
        safe = masked(document, self._subject.plan, self._subject.secrets)
        if safe == document:
            return stops
        trace = self._trace(rule, safe)
        return trace[1] if trace else []

    def _lines(self, stop: Stop, with_values: bool) -> list[str]:
        lines = [self._stage.line(stop.file, stop.line)]
        if with_values and stop.is_known:
            lines.append(stop.cause)
        return [shortened(text, MAX_LINE) for text in lines]

    def _place(self, stop: Stop) -> str:
        return f"{self._stage.own_file(stop.file)}:{stop.line}"
