"""Rules and the queries to ask of them, compiled and ready for OPA."""

import hashlib
import json
import re
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from policysvc.model.errors import PolicyError
from policysvc.policy.opa.api import BuiltinError, Pending
from policysvc.policy.opa.bundle import MODULE_FILE, ROOT, Bundle
from policysvc.policy.opa.client import Opa
from policysvc.policy.rego.link import SET_ROOT, Linked
from policysvc.policy.rego.parser import CompileError, check
from policysvc.policy.rego.reads import Projections, Reads, Rules, Step
from policysvc.policy.rego.syntax import Name, Ref, Rule, overlap
from policysvc.policy.sets.data_files import holds
from policysvc.terraform.plan.model import Json

FORBIDDEN_BUILTINS = ("http.send", "net.lookup_ip_addr", "opa.runtime")
MAX_PROBLEMS = 3
MAX_STRICT_RERUNS = 8
# Each query's value in a list, which is empty if it is undefined.
Values = dict[str, list[Any]]

_SUBJECTS = ("resources", "data_sources", "providers", "module_calls", "provider_constraints", "variables", "outputs")
_PROJECTIONS: Projections = {("lib", "finding", "_addresses"): {(key, Step.ANY): "address" for key in _SUBJECTS}}
_GENERATED_PLACE = re.compile(rf"(?:\S*/)?{re.escape(MODULE_FILE)}:(\d+)")
_GENERATED_ROOT = re.compile(rf"(?:data\.{ROOT}\.\w+\.)?{SET_ROOT}|{ROOT}/\w+/{SET_ROOT}")


class Twin(NamedTuple):
    """The three-valued form of a program. See policy/unknowns."""

    body: str  # without the package line
    queries: frozenset[str]  # those that could be translated


class Compiler(NamedTuple):
    allowed_builtins: Collection[str] = ()
    has_our_findings: bool = False  # data.lib.finding is the library's own
    has_opa_program: bool = True
    writes_twin: bool = True  # the built-in rules see to unknown values themselves

    def compile(self, rules: Sequence[Rule], queries: Mapping[str, Ref]) -> "Program":
        linked = Linked(rules, queries)
        forbidden = set(FORBIDDEN_BUILTINS) - set(self.allowed_builtins)
        problems = check(Bundle.of("unloaded", linked.body, {}).module, forbidden) if self.has_opa_program else ()
        if lines := list(dict.fromkeys(_explain(problem, linked, forbidden) for problem in problems)):
            raise PolicyError(" ".join(lines[:MAX_PROBLEMS]))
        index = Rules(rules, _PROJECTIONS if self.has_our_findings else {})
        reads = {name: index.reads(query) for name, query in queries.items()}
        twin = None
        if self.writes_twin:
            from policysvc.policy.unknowns.twin import write_twin

            twin = Twin(*write_twin(rules, queries, reads, self.has_our_findings))
        return Program(linked, set(index.by_name), reads, twin)


class Program:
    def __init__(
        self, linked: Linked, defined: Collection[Name], reads: Mapping[str, Reads], twin: Twin | None
    ) -> None:
        self._linked = linked
        self.twin = twin
        self.defined = defined
        self.reads = reads
        self.provide({})

    def provide(self, data: Json) -> None:
        """Set the `data` document, which cannot be chosen before `reads` is known."""
        self.bundle = _bundle("set", self._linked.body, data)
        # OPA is given it only when a plan has an unknown value that a query can read.
        self.twin_bundle = self.twin and _bundle("twin", self.twin.body, data)
        absent = {
            key
            for key in {key for reads in self.reads.values() for key in reads.data}
            if not holds(data, key) and not any(overlap(key, name) for name in self.defined)
        }
        # By query, its references to data that nothing defines.
        self.dangling = {
            name: {key: reads.data[key] for key in sorted(reads.data.keys() & absent)}
            for name, reads in self.reads.items()
        }

    def evaluate(self, opa: Opa, document: Any, queries: Sequence[str] | None = None, *, strict: bool = True) -> Values:
        return self.begin(opa, document, queries, strict=strict)()

    def begin(
        self, opa: Opa, document: Any, queries: Sequence[str] | None = None, *, strict: bool = True
    ) -> Pending[Values]:
        """By default, all queries are asked."""
        is_all = queries is None or len(queries) == len(self.reads)
        answer = opa.begin(self.bundle, document if is_all else [queries, document], strict=strict)

        def values() -> Values:
            try:
                return dict(answer())
            except BuiltinError as error:
                raise BuiltinError(_in_users_terms(str(error), self._linked), error.detail) from None
            except PolicyError as error:
                raise PolicyError(_in_users_terms(str(error), self._linked)) from None

        return values

    def begin_leniently(
        self, opa: Opa, document: Json, queries: Sequence[str]
    ) -> Pending[tuple[Values, dict[str, str]]]:
        """The values as conftest and `opa eval` give them, and by query, any failure that they would hide."""
        return partial(self._leniently, self.begin(opa, document, queries), opa, document, queries)

    def _leniently(
        self, strictly: Pending[Values], opa: Opa, document: Json, queries: Sequence[str]
    ) -> tuple[Values, dict[str, str]]:
        failures: dict[str, str] = {}
        try:
            return strictly(), failures
        except BuiltinError as error:
            failure = error
        # OPA names only the first failure, so the queries that cannot have caused it are asked again.
        for attempt in range(MAX_STRICT_RERUNS + 1):
            pending = [name for name in queries if name not in failures]
            blamed = [name for name in pending if any(f" {at}." in str(failure) for at in self.reads[name].places)]
            failures |= dict.fromkeys(blamed if blamed and attempt < MAX_STRICT_RERUNS else pending, str(failure))
            if len(failures) == len(queries):
                break
            try:
                self.evaluate(opa, document, [name for name in pending if name not in failures])
                break
            except BuiltinError as error:
                failure = error
        return self.evaluate(opa, document, queries, strict=False), failures


def _bundle(kind: str, body: str, data: Json) -> Bundle:
    digest = hashlib.sha256(json.dumps([body, data]).encode()).hexdigest()[:16]
    return Bundle.of(f"{kind}_{digest}", body, {SET_ROOT: data} if data else {})


def _in_users_terms(message: str, linked: Linked) -> str:
    message = _GENERATED_PLACE.sub(lambda match: _place(int(match[1]), linked), message)
    return _GENERATED_ROOT.sub("data", message)


def _place(row: int, linked: Linked) -> str:
    return str(linked.place(row) or "a function that Rego v1 dropped")


def _explain(problem: CompileError, linked: Linked, forbidden: Collection[str]) -> str:
    message = _in_users_terms(" ".join(problem.message.split()), linked)
    if (function := message.removeprefix("undefined function ")) in forbidden:
        message = f"{function} is not allowed. To allow it, add it to allowed_builtins in policysvc.hcl"
    elif function == "data.lib.agreements.failures":
        message += '. Call ties.failures(resource, {"region"}) of data.lib.ties, or the same with "account"'
    elif function.startswith("data."):
        message += ". If another folder defines it, give that too, with --policy or in the policy_set's libraries"
    return f"{_place(problem.row, linked)}: {message}."
