"""Reads the tables of cloud facts and each `provider.toml`: ours, then each user's folder laid over them."""

import csv
import json
import re
from collections.abc import Collection, Iterator, Sequence
from io import StringIO
from operator import itemgetter
from pathlib import Path

from policysvc.model.errors import ConfigError
from policysvc.providers.declaration import DECLARATION_FILE, ProviderDeclarations, target_variables
from policysvc.providers.keys import COLUMNS, GENERATED_FILE, NAME, WRITTEN_FILE, Identities, Row, generated_limits
from policysvc.providers.schema import FOLDER
from policysvc.terraform.plan.model import Json

DATA = Path(__file__).parent / "data"

# A user's row replaces the row that agrees with it in these columns.
KEYS = {
    "name_limits": ("type", "name_attribute", "when"),
    "regions": ("cloud", "region"),
    "shared_names": ("type", "name"),
    "platform_names": ("type", "name"),
    "lingering_names": ("type",),
    "joined_regions": ("type", "attribute"),
    "type_traits": ("type", "trait"),
    "attribute_roles": ("type", "role"),
    "place_words": ("role", "word"),
    "secret_arguments": ("cloud", "argument"),
}

# These are laid over each provider's own files, type by type.
KEY_TABLES = ("name_scopes", "unique_keys", "keys")
# These are laid over `constraints.tsv`.
CONSTRAINT_TABLES = ("same_region", "same_account", "handshakes", "may_cross", "fixed_regions", "constraints")

_WITH_OWN_MODULE = ("aws", "azurerm", "google")


def read_tables(extensions: Sequence[Path] = ()) -> dict[str, list[Row]]:
    tables = {name: {itemgetter(*KEYS[name])(row): row for row in read_our_table(name)} for name in KEYS}
    for folder in extensions:
        files = sorted(folder.glob("*.tsv"))
        if not files and not any(folder.glob("*/**/*.tsv")) and not any(folder.glob(f"*/{DECLARATION_FILE}")):
            raise ConfigError(f"{folder} holds no table of cloud facts. Add one, such as keys.tsv.")
        for file in files:
            rows = list(checked_rows(file))
            if not rows:
                raise ConfigError(f"{file} has no rows. Its first line names the columns, and rows follow it.")
            if file.stem in KEYS:
                _lay_over(tables[file.stem], rows, file)
    return {name: list(rows.values()) for name, rows in tables.items()}


def read_our_table(name: str) -> list[Row]:
    """Read one of our own tables, at every start. They are tidy, so they need none of the care that users' get."""
    header, *lines = (line.split("\t") for line in (DATA / f"{name}.tsv").read_text(encoding="utf-8").splitlines())
    blanks = [""] * len(header)
    return [dict(zip(header, cells + blanks, strict=False)) for cells in lines]


def _lay_over(table: dict[object, Row], rows: list[Row], file: Path) -> None:
    for row in rows:
        key = itemgetter(*KEYS[file.stem])(row)
        replaced = table.pop(key, None)  # so that the new row comes last, and beats a wildcard
        if row.pop("remove") != "yes":
            table[key] = row
        elif file.stem == "name_limits" and _has_generated_limit(row) and (replaced or not row["when"]):
            table[key] = dict.fromkeys(row, "") | {column: row[column] for column in KEYS[file.stem]}  # sets no limit
        elif replaced is None:
            named = " and ".join(f"{column} {row[column]!r}" for column in KEYS[file.stem])
            raise ConfigError(f"{file}: no row to remove has {named}. Correct the row or delete it.")


def _has_generated_limit(row: Row) -> bool:
    return any(each["name_attribute"] == row["name_attribute"] for each in generated_limits(row["type"]))


def checked_rows(file: Path) -> Iterator[Row]:
    """Yield the rows of a table that fit its schema, with every column present."""
    from jsonschema import Draft202012Validator  # slow to import, and only users' files need it

    if file.stem not in (*KEYS, *KEY_TABLES, *CONSTRAINT_TABLES):
        raise ConfigError(f"{file} is not a table of cloud facts. The tables are keys, constraints, {', '.join(KEYS)}.")
    schema = json.loads((DATA / "tables.schema.json").read_bytes())["$defs"][file.stem]
    for line, row in _rows(file, schema["properties"]):
        given = {column: text for column, text in row.items() if text}
        required = [] if given.get("remove") == "yes" else schema["required"]
        for error in Draft202012Validator({**schema, "required": required}).iter_errors(given):
            column = f"{error.path[0]}: " if error.path else ""
            raise ConfigError(f"{file}:{line}: {column}{error.message}.")
        yield dict.fromkeys(schema["properties"], "") | given


def _rows(file: Path, columns: Collection[str]) -> Iterator[tuple[int, Row]]:
    try:
        text = file.read_text(encoding="utf-8-sig")
        lines = list(csv.reader(StringIO(text), delimiter="\t"))
    except (OSError, UnicodeError, csv.Error) as error:
        raise ConfigError(f"{file} cannot be read as tab-separated UTF-8 text ({error}).") from None
    start = int(bool(lines) and "".join(lines[0]).startswith("#"))  # a generated file says so on its first line
    header = [cell.strip() for cell in lines[start]] if lines[start:] else []
    body = lines[start + 1 :]
    filled = {name for cells in body for name, cell in zip(header, cells, strict=False) if cell.strip()}
    used = [name for name in header if name in filled or not body]  # an empty column says nothing
    if unknown := next((name for name in used if name and name not in columns), None):
        raise ConfigError(
            f"{file}:{start + 1}: {unknown!r} is not a column. The first line takes {', '.join(columns)}. "
            "Columns are separated by tabs."
        )
    for number, cells in enumerate(body, start + 2):
        if any(cells[len(header) :]):
            raise ConfigError(f"{file}:{number}: the row has more cells than the first line has columns.")
        if any(cells := [cell.strip() for cell in cells]):
            yield number, dict(zip(header, cells + [""] * len(header), strict=False))


def read_identities(folders: Sequence[Path]) -> tuple[Identities, list[Row]]:
    """Return our identities with the users' rows laid over them, and those rows."""
    generated = [
        row for folder in folders for file in sorted(folder.glob(f"*/{GENERATED_FILE}")) for row in _key_rows(file)
    ]
    written: list[Row] = []
    for folder in folders:
        files = [*sorted(folder.glob(f"*/{WRITTEN_FILE}")), *(folder / f"{name}.tsv" for name in KEY_TABLES)]
        for file in filter(Path.is_file, files):
            for row in _key_rows(file):
                if row["remove"] or not row["scope"]:
                    _require_row(Identities(generated, written), row, file)
                written.append(row)
    return Identities(generated, written), [*generated, *written]


def _key_rows(file: Path) -> Iterator[Row]:
    """Yield a user's rows as those of `keys.tsv`. `name_scopes.tsv` and `unique_keys.tsv` can each say a part of it."""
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


def read_declarations(folders: Sequence[Path]) -> ProviderDeclarations:
    files = {file: checked_declaration(file) for each in folders for file in sorted(each.glob(f"*/{DECLARATION_FILE}"))}
    users: dict[str, Json] = {}
    for file, declared in files.items():
        earlier = users.get(file.parent.name, {})
        rules = [*earlier.get("attribute", ()), *declared.get("attribute", ())]
        users[file.parent.name] = earlier | declared | {"attribute": rules}
    declarations = ProviderDeclarations(users)
    for file, declared in files.items():
        if "target" in declared and file.parent.name in _WITH_OWN_MODULE:
            raise ConfigError(f"{file}: the target of {file.parent.name} is built in. Delete [target].")
        if "target" in declared and declarations.target(file.parent.name) is None:
            raise ConfigError(f"{file}: target.like must name a provider whose own target has parts. Correct it.")
    return declarations


def checked_declaration(file: Path) -> Json:
    # These are slow to import, and only users' files need them.
    import tomllib

    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    try:
        declared = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise ConfigError(f"{file} cannot be read as TOML in UTF-8 ({error}).") from None
    schema = json.loads((FOLDER / "provider.schema.json").read_bytes())
    if fault := best_match(Draft202012Validator(schema).iter_errors(declared)):
        place = f"{fault.json_path.removeprefix('$.')}: " if fault.path else ""
        raise ConfigError(f"{file}: {place}{fault.message}.")
    for table in (*declared.get("target", {}).get("part", ()), *declared.get("attribute", ())):
        try:
            re.compile(table.get("ignore", ""))
        except re.error as error:
            raise ConfigError(f"{file}: ignore is not a regular expression ({error}). Correct it.") from None
        for name in sorted(set(table.get("variables", ())) - target_variables()):
            raise ConfigError(
                f"{file}: a workspace's {name} is never read, since it might be a credential. Delete it, "
                "and give that part no default."
            )
    return declared
