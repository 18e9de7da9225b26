"""Versions and constraints, as Terraform reads them in a module's call."""

import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

_WORDS = r"[0-9A-Za-z~-]+(?:\.[0-9A-Za-z~-]+)*"
_VERSION = re.compile(rf"v?([0-9]+(?:\.[0-9]+)*)(?:(?:-|(?=[A-Za-z~]))({_WORDS}))?(?:\+{_WORDS})?")
_TERM = re.compile(r"(~>|[<>!]=|[<>=]|)\s*(\S+)")
_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le, "~>": operator.ge}
_MAX_LENGTH = 128


@dataclass(frozen=True)
class Version:
    """The version of a module."""

    text: str
    numbers: tuple[int, ...]  # as many as were written
    prerelease: str

    @classmethod
    def parse(cls, text: str) -> Self | None:
        found = _VERSION.fullmatch(text) if len(text) <= _MAX_LENGTH else None
        return cls(text, tuple(map(int, found[1].split("."))), found[2] or "") if found else None

    def first(self, count: int) -> tuple[int, ...]:
        return (self.numbers + (0,) * count)[:count]

    @property
    def rank(self) -> tuple[object, ...]:
        words = [(0, int(word)) if word.isdecimal() else (1, word) for word in self.prerelease.split(".")]
        return self.first(_MAX_LENGTH // 2), not self.prerelease, words


class _Term(NamedTuple):
    sign: str
    bound: Version

    def allows(self, version: Version) -> bool:
        sign, bound = self
        if sign not in _COMPARISONS:
            return (version.rank == bound.rank) == (sign == "=")
        if version.prerelease and not (bound.prerelease and version.first(3) == bound.first(3)):
            return False
        if sign == "~>":
            fixed = len(bound.numbers) - 1
            if version.first(fixed) != bound.first(fixed) or (bound.prerelease and not version.prerelease):
                return False
        return bool(_COMPARISONS[sign](version.rank, bound.rank))


@dataclass(frozen=True)
class VersionConstraint:
    """The `version` of a module call, such as `>= 1.2, < 2`."""

    terms: tuple[_Term, ...]

    @classmethod
    def parse(cls, text: str) -> Self | None:
        terms = []
        for written in text.split(",") if text.strip() else ():
            found = _TERM.fullmatch(written.strip())
            if found is None or (bound := Version.parse(found[2])) is None:
                return None
            terms.append(_Term(found[1] or "=", bound))
        return cls(tuple(terms))

    @property
    def is_exact(self) -> bool:
        return any(term.sign == "=" for term in self.terms)

    def matching(self, published: Iterable[str]) -> list[str]:
        """Return the versions that it allows, newest first. A pre-release matches only where it is named exactly."""
        versions = [
            version
            for version in map(Version.parse, dict.fromkeys(published))
            if version and (self.is_exact or not version.prerelease) and all(t.allows(version) for t in self.terms)
        ]
        return [version.text for version in sorted(versions, key=lambda version: version.rank, reverse=True)]
