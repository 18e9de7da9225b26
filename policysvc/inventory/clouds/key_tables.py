"""Reads the keys in a user's folder of cloud facts."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from policysvc.inventory.clouds.tables import KEY_TABLES, checked_rows
from policysvc.model.errors import ConfigError
from policysvc.providers.keys import COLUMNS, GENERATED_FILE, NAME, WRITTEN_FILE, Identities, Row


def read_identities(folders: Sequence[Path]) -> tuple[Identities, list[Row]]:
    """Our identities with the users' rows laid over them, and those rows."""
    generated = [
        row for folder in folders for file in sorted(folder.glob(f"*/{GENERATED_FILE}")) for row in _rows(file)
    ]
    written: list[Row] = []
    for folder in folders:
        files = [*sorted(folder.glob(f"*/{WRITTEN_FILE}")), *(folder / f"{name}.tsv" for name in KEY_TABLES)]
        for file in filter(Path.is_file, files):
            for row in _rows(file):
                if row["remove"] or not row["scope"]:
                    _require_row(Identities(generated, written), row, file)
                written.append(row)
    return Identities(generated, written), [*generated, *written]


def _rows(file: Path) -> Iterator[Row]:
    """`name_scopes.tsv` and `unique_keys.tsv` each have a part of what `keys.tsv` can say."""
    for row in checked_rows(file):
        if file.stem == "name_scopes":
            row |= {"what": NAME, "key": row["name_attribute"], "within": row["scope_attributes"]}
        elif file.stem == "unique_keys" and row["what"] == NAME:
            row["what"] = f"unique {NAME}"
        yield {column: row.get(column, "") for column in (*COLUMNS, "remove")}


def _require_row(identities: Identities, row: Row, file: Path) -> None:
    rows = identities.rows(row["type"])
    if not rows or (row["what"] and row["what"] not in rows):
        what = f" and what {row['what']!r}" if row["what"] and file.stem != "name_scopes" else ""
        verb, advice = ("remove", "Correct the row or delete it") if row["remove"] else ("change", "Give it a scope")
        raise ConfigError(f"{file}: no row to {verb} has type {row['type']!r}{what}. {advice}.")
