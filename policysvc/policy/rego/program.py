"""Rules and the queries to ask of them, compiled and ready for OPA."""

import hashlib
import json
import re
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from policysvc.model.errors import PolicyError
from policysvc.model.location import Location
from policysvc.policy.opa.api import BuiltinError, Pending
from policysvc.policy.opa.bundle import MODULE_FILE, ROOT, SET_ROOT, Bundle
from policysvc.policy.opa.client import Opa
from policysvc.policy.rego.reads import Name, Reads, holds, overlap
from policysvc.terraform.plan.model import Json

MAX_STRICT_RERUNS = 8
# Each query's value in a list, which is empty if it is undefined.
Values = dict[str, list[Any]]

_GENERATED_PLACE = re.compile(rf"(?:\S*/)?{re.escape(MODULE_FILE)}:(\d+)")
_GENERATED_ROOT = re.compile(rf"(?:data\.{ROOT}\.\w+\.)?{SET_ROOT}|{ROOT}/\w+/{SET_ROOT}")


class Twin(NamedTuple):
    """The three-valued form of a program. See policy/unknowns."""

    body: str  # without the package line
    queries: frozenset[str]  # those that could be translated


class Program:
    def __init__(
        self,
        body: str,
        rows: Sequence[Location],
        defined: Collection[Name],
        reads: Mapping[str, Reads],
        twin: Twin | None,
    ) -> None:
        """`body` is the linked module, and `rows` has the place in the user's files of each of its rows."""
        self._body = body
        self._rows = rows
        self.twin = twin
        self.defined = defined
        self.reads = reads
        self.provide({})

    def provide(self, data: Json) -> None:
        """Set the `data` document, which cannot be chosen before `reads` is known."""
        self.bundle = _bundle("set", self._body, data)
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
        """Send queries to OPA, by default all of them."""
        is_all = queries is None or len(queries) == len(self.reads)
        answer = opa.begin(self.bundle, document if is_all else [queries, document], strict=strict)

        def values() -> Values:
            try:
                return dict(answer())
            except BuiltinError as error:
                raise BuiltinError(in_users_terms(str(error), self._rows), error.detail) from None
            except PolicyError as error:
                raise PolicyError(in_users_terms(str(error), self._rows)) from None

        return values

    def begin_leniently(
        self, opa: Opa, document: Json, queries: Sequence[str]
    ) -> Pending[tuple[Values, dict[str, str]]]:
        """Ask for the values as conftest and `opa eval` give them, and by query, any failure that they would hide."""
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


def in_users_terms(message: str, rows: Sequence[Location]) -> str:
    """Rewrite a message of OPA's about the linked module with the user's own files, lines and names."""
    message = _GENERATED_PLACE.sub(lambda match: place_of_row(int(match[1]), rows), message)
    return _GENERATED_ROOT.sub("data", message)


def place_of_row(row: int, rows: Sequence[Location]) -> str:
    # Rows 1 and 2 are the package and the import.
    return str(rows[row - 3]) if 0 <= row - 3 < len(rows) else "a function that Rego v1 dropped"
