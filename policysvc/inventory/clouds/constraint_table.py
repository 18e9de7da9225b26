"""Reads `constraints.tsv`, with each user's rows laid over ours, and finds the rows about a resource type."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from policysvc.inventory.clouds.patterns import type_matches
from policysvc.inventory.clouds.tables import CONSTRAINT_TABLES, checked_rows, read_our_table
from policysvc.model.errors import ConfigError
from policysvc.providers.keys import Row, items_in

REGION, ZONE, ACCOUNT = "region", "zone", "account"
ASSUMED = "assumed"
_REMEMBERED = 10_000

_COLUMNS = ("type", "one", "need", "parts", "other", "targets", "when", "by", "shared_by", "evidence", "reason")


class Relation(StrEnum):
    SAME = "same"
    APART = "apart"
    IN = "in"
    ANY = "any"
    EXEMPT = "exempt"  # as ANY, and it cancels an earlier row about the same ends


class ConstraintRow(NamedTuple):
    part: str
    need: Relation
    one: tuple[str, ...]  # paths, of which the first that leads anywhere counts; none for the resource itself
    other: tuple[str, ...]  # the same or, for IN, the region
    targets: tuple[str, ...] = ()
    when: str = ""
    by: tuple[str, ...] = ()  # the target's attributes that do not carry its account
    shared_by: tuple[str, ...] = ()  # types that open a target to other accounts
    evidence: str = ""
    reason: str = ""

    @property
    def attribute(self) -> str:
        """The argument whose `targets` it limits, if it has any."""
        return "".join(self.one if self.need is Relation.IN else self.other) if self.targets else ""


class ConstraintTable:
    """The rows of `constraints.tsv`, by resource type."""

    def __init__(self, rows: Sequence[Row]) -> None:
        """Each row is about one part."""
        self.rows = rows
        self._patterns = {row["type"] for row in rows}
        self._about = lru_cache(_REMEMBERED)(self._find_about)
        self.binding = lru_cache(_REMEMBERED)(self._binding)
        self.listed_targets = lru_cache(_REMEMBERED)(self._listed_targets)

    def allowed_targets(self, kind: str, path: str, part: str) -> tuple[str, ...]:
        """Return the types that an attribute may reach in another region or account."""
        rows = [row for row in self._about(kind) if row.part == part]
        # Where a condition switches a row off, a pattern such as `*kms_key*` must not turn that into a pass.
        is_conditional = any(row.when and row.attribute == path for row in rows)
        return tuple(
            target
            for row in rows
            if row.need in (Relation.ANY, Relation.EXEMPT)
            and (path in row.other if is_conditional else any(_covers(each, path) for each in row.other))
            for target in row.targets or ("*",)
        )

    def _binding(self, kind: str) -> list[ConstraintRow]:
        """Return the rows that limit where a type's ends may be. Ends in one zone are in one region too."""
        rows = (row for row in self._about(kind) if row.need not in (Relation.ANY, Relation.EXEMPT))
        return [each for row in rows for each in ((row._replace(part=REGION), row) if row.part == ZONE else (row,))]

    def _listed_targets(self, kind: str, path: str, part: str) -> tuple[str, ...]:
        """Return the types of which some row says whether an attribute may reach them in another region or account."""
        listed = self.allowed_targets(kind, path, part)
        for row in (row for row in self.binding(kind) if row.part == part):
            # A row with a condition says nothing of the resources that do not meet it.
            if row.targets and (row.need is Relation.IN or not row.when):
                listed += row.targets if _covers(row.attribute, path) else ()
            elif not row.targets and row.need is not Relation.IN:
                heads = (each.partition(">")[0].removesuffix("?") for each in row.one + row.other)
                listed += ("*",) if any(_covers(head, path) for head in heads) else ()
        return listed

    def _find_about(self, kind: str) -> list[ConstraintRow]:
        """Return the rows about a type. Of two about the same ends the later counts, so one type can override many."""
        patterns = {pattern for pattern in self._patterns if type_matches(kind, pattern)}
        rows = [row for row in self.rows if row["type"] in patterns]
        limiting = {_subject_of(row): row for row in rows if row["need"] != Relation.ANY}
        return [_parsed(row) for row in (*limiting.values(), *(row for row in rows if row["need"] == Relation.ANY))]


def _subject_of(row: Row) -> tuple[str, ...]:
    """Return what a row is about. With its type, this identifies it."""
    part = REGION if row["parts"] == ZONE else row["parts"]
    if row["need"] == Relation.IN:
        return part, Relation.IN, row["one"], row["targets"], row["when"]
    return part, Relation.ANY if row["need"] == Relation.ANY else Relation.SAME, row["one"], row["other"]


def _parsed(row: Row) -> ConstraintRow:
    one, other, targets, by, shared_by = (
        items_in(row[name]) for name in ("one", "other", "targets", "by", "shared_by")
    )
    by, shared_by = (by, shared_by) if row["parts"] == ACCOUNT else ((), ())
    return ConstraintRow(
        row["parts"],
        Relation(row["need"]),
        one,
        other,
        targets,
        row["when"],
        by,
        shared_by,
        row["evidence"],
        row["reason"],
    )


def _covers(pattern: str, path: str) -> bool:
    return type_matches(path, pattern) or path.startswith(f"{pattern}.")


def read_constraints(folders: Sequence[Path] = ()) -> ConstraintTable:
    table = {_key(row): row for row in _by_part(read_our_table("constraints"))}
    files = (folder / f"{name}.tsv" for folder in folders for name in CONSTRAINT_TABLES)
    for file in filter(Path.is_file, files):
        for given in checked_rows(file):
            rows = list(_by_part([_converted(file.stem, given)]))
            replaced = [table.pop(_key(row), None) for row in rows]  # so that the new row comes last
            if given["remove"] != "yes":
                table.update((_key(row), row) for row in rows)
            elif not any(replaced):
                named = " and ".join(
                    f"{column} {text!r}" for column, text in given.items() if text and column != "remove"
                )
                raise ConfigError(f"{file}: no row to remove has {named}. Correct the row or delete it.")
    return ConstraintTable(list(table.values()))


def _key(row: Row) -> tuple[str, ...]:
    return row["type"], *_subject_of(row)


def _by_part(rows: Iterable[Row]) -> Iterator[Row]:
    return (row | {"parts": part} for row in rows for part in items_in(row["parts"]))


def _converted(table: str, row: Row) -> Row:
    """Convert a row of one of the five other tables, each of which has a part of what `constraints.tsv` can say."""
    match table:
        case "same_region" | "same_account":
            part = ACCOUNT if table == "same_account" else row["same"] or REGION
            row = row | {
                "need": Relation.SAME if row["targets"] else Relation.EXEMPT,
                "parts": part,
                "other": row["attribute"],
            }
        case "handshakes":
            row = row | {"need": Relation.APART if row["apart"] else Relation.SAME, "parts": row["part"]}
        case "may_cross":
            row = row | {"need": Relation.ANY, "other": row["attribute"]}
        case "fixed_regions":
            referred = {"type": row["referrer"], "one": row["attribute"], "targets": row["type"]}
            row = (
                row
                | {"need": Relation.IN, "parts": REGION, "other": row["region"]}
                | (referred if row["referrer"] else {})
            )
    return {column: row.get(column, "") for column in _COLUMNS}
