"""What identifies the objects of each resource type: its keys, what they are unique within, and its import id.

The rows of a type come in layers: the generated one, then ours in `keys.tsv`, then those of each user's folder.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from policysvc.providers.schema import FOLDER
from policysvc.terraform.plan.expressions import values_at
from policysvc.terraform.plan.model import Json

WRITTEN_FILE = "keys.tsv"
GENERATED_FILE = "generated/keys.tsv"
COLUMNS = (
    *("type", "what", "key", "scope", "within", "when"),
    *("case", "namespace", "on_duplicate", "import_id", "source"),
)
NAME = "name"  # the `what` of a key that is the object's name
ASSIGNED = "assigned"  # the `scope` of a type whose id the cloud picks, and which so cannot clash
LOCATING = frozenset({"region", "location", "zone"})  # the arguments with which a resource chooses its location
_REMEMBERED_TYPES = 8192
_PLACE = re.compile(r"\{([\w.]+)\}")

Row = dict[str, str]

NAME_LIMITS_FILE = "generated/name_limits.tsv"


class KeyPart(NamedTuple):
    path: str
    target: str  # the type whose identifier it holds, if any
    is_optional: bool


class KeyDefinition(NamedTuple):
    """A combination of attributes that two objects cannot share. A name is a key with one attribute."""

    what: str
    parts: tuple[KeyPart, ...]
    scope: str  # global, account, region, zone, resource_group or parent
    within: tuple[str, ...]  # the attributes that give the parent
    when: str
    case: str
    namespace: str  # types that share one compete for keys
    on_duplicate: str

    @property
    def is_name(self) -> bool:
        return self.what == NAME

    @property
    def attribute(self) -> str:
        """The path of a name."""
        return self.parts[0].path

    def namespace_for(self, values: Json) -> str:
        """Return the namespace of an object's key. A manifest says its own kind, so its row has `{path}` there."""
        if "{" not in self.namespace:
            return self.namespace
        filled = _PLACE.sub(lambda found: str(next(iter(values_at(values, found[1])), "")), self.namespace)
        return " ".join(filled.split())


class TypeIdentity(NamedTuple):
    """What identifies the objects of one type."""

    keys: tuple[KeyDefinition, ...] = ()  # the name first
    is_assigned: bool = False
    import_id: str | None = None  # a template over the type's attributes

    @property
    def is_covered(self) -> bool:
        return self.is_assigned or bool(self.keys)

    @property
    def name(self) -> KeyDefinition | None:
        return self.keys[0] if self.keys and self.keys[0].is_name else None


class Identities:
    """The identity of every type. A provider's files are read when a plan first has one of its types."""

    def __init__(self, generated: Iterable[Row] = (), written: Iterable[Row] = ()) -> None:
        """The rows are those of users' folders, in order."""
        self._generated, self._written = _by_type(generated), _by_type(written)
        self.of = lru_cache(_REMEMBERED_TYPES)(self._identity)

    def rows(self, type_name: str) -> dict[str, Row]:
        """Return the type's rows by `what`, with all layers applied."""
        provider = type_name.partition("_")[0]
        generated = self._generated.get(type_name) or rows_of_type(FOLDER / provider / GENERATED_FILE, type_name)
        rows = {row["what"]: row for row in generated}
        for row in (
            *rows_of_type(FOLDER / WRITTEN_FILE, f"{provider}_*"),
            *rows_of_type(FOLDER / provider / WRITTEN_FILE, type_name),
            *self._written.get(type_name, ()),
        ):
            rows = _corrected(rows, row, generated)
        return rows

    def written_paths(self, type_name: str) -> list[str]:
        """Return the attributes that users' own rows name for the type."""
        rows = (row for row in self._written.get(type_name, ()) if not row.get("remove"))
        keys = (_key(type_name, row) for row in rows)
        return [path for key in keys for path in (*(part.path for part in key.parts), *key.within)]

    def _identity(self, type_name: str) -> TypeIdentity:
        rows = sorted(self.rows(type_name).values(), key=lambda row: row["what"] != NAME)
        keys = tuple(_key(type_name, row) for row in rows if row["scope"] not in (ASSIGNED, ""))
        is_assigned = not keys and any(row["scope"] == ASSIGNED for row in rows)
        return TypeIdentity(keys, is_assigned, next((row["import_id"] for row in rows if row["import_id"]), None))


def _corrected(rows: Mapping[str, Row], row: Row, generated: Sequence[Row]) -> dict[str, Row]:
    what = row["what"] or next(iter(rows), "")
    if row.get("remove"):
        return {name: each for name, each in rows.items() if name != what}
    if not row["scope"]:
        return {**rows, what: rows.get(what, row) | {column: text for column, text in row.items() if text}}
    # A generated row is the best guess at a type's one identity, so a whole written row takes its place.
    # A name and another key, such as a priority, stand side by side.
    kept = {
        name: each
        for name, each in rows.items()
        if each not in generated or (name == NAME and row["scope"] != ASSIGNED and what != NAME)
    }
    import_id = row["import_id"] or next((each["import_id"] for each in rows.values() if each["import_id"]), "")
    return {**kept, what: row | {"import_id": import_id}}


def _key(type_name: str, row: Row) -> KeyDefinition:
    parts = tuple(
        KeyPart(*item.removesuffix("?").partition(">")[::2], is_optional=item.endswith("?"))
        for item in items_in(row["key"])
    )
    namespace, on_duplicate = row["namespace"] or type_name, row["on_duplicate"]
    if row["what"] != NAME:
        namespace, on_duplicate = f"{namespace} {row['what']}", on_duplicate or "error"
    within = items_in(row["within"])
    return KeyDefinition(row["what"], parts, row["scope"], within, row["when"], row["case"], namespace, on_duplicate)


def items_in(cell: str) -> tuple[str, ...]:
    return tuple(cell.replace(",", " ").split())


def _by_type(rows: Iterable[Row]) -> dict[str, list[Row]]:
    found = defaultdict(list)
    for row in rows:
        found[row["type"]].append(row)
    return found


def rows_of_type(file: Path, type_name: str) -> list[Row]:
    header, lines = _our_lines(file)
    blank = dict.fromkeys(COLUMNS, "")
    return [blank | dict(zip(header, line.split("\t"), strict=False)) for line in lines.get(type_name, ())]


@cache
def _our_lines(file: Path) -> tuple[list[str], dict[str, list[str]]]:
    """Return the columns, and each type's lines. A plan has few types, so the lines are not split yet."""
    text = file.read_text(encoding="utf-8") if file.is_file() else "type"
    header, *lines = (line for line in text.splitlines() if not line.startswith("#"))
    by_type = defaultdict(list)
    for line in lines:
        by_type[line.partition("\t")[0]].append(line)
    return header.split("\t"), by_type


def generated_limits(type_name: str) -> list[Row]:
    return rows_of_type(FOLDER / type_name.partition("_")[0] / NAME_LIMITS_FILE, type_name)


class KeyCoverage(NamedTuple):
    types: int
    with_keys: int
    assigned: int
    with_import_id: int

    def __str__(self) -> str:
        return (
            f"{self.types} types: {self.with_keys} with keys, {self.assigned} with an id that the cloud picks, "
            f"{self.types - self.with_keys - self.assigned} not covered; {self.with_import_id} with an import id"
        )


def coverage(identities: Identities, types: Collection[str]) -> KeyCoverage:
    found = [identities.of(type_name) for type_name in types]
    return KeyCoverage(
        types=len(found),
        with_keys=sum(bool(each.keys) for each in found),
        assigned=sum(each.is_assigned for each in found),
        with_import_id=sum(bool(each.import_id) for each in found),
    )
