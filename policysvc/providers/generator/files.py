"""All the generated files of one provider."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from policysvc.providers.generator.identity_schemas import add_identity_schemas
from policysvc.providers.generator.import_ids import add_import_ids
from policysvc.providers.generator.provider import Facts, Provider, Source
from policysvc.providers.generator.schema_files import schema_files
from policysvc.providers.keys import COLUMNS, GENERATED_FILE, Row


def generated_files(provider: Provider, own_sources: Sequence[Source] = ()) -> dict[str, str]:
    """The text of each file, by its path in the provider's folder."""
    facts = Facts()
    for source in (add_identity_schemas, add_import_ids, *own_sources):
        source(provider, facts)
    files = schema_files(provider.source, provider.schemas) | facts.files
    return files | ({GENERATED_FILE: _keys_text(provider, facts.keys)} if facts.keys else {})


def write_generated(folder: Path, files: Mapping[str, str]) -> None:
    (folder / "generated").mkdir(parents=True, exist_ok=True)
    for old in (folder / "generated").glob("*.tsv"):
        old.unlink()
    for path, text in files.items():
        (folder / path).write_text(text, encoding="utf-8")


def _keys_text(provider: Provider, rows: Mapping[str, Row]) -> str:
    title = f"# The keys of {provider.source} {next(iter(provider.schemas))}. Generated; correct them in ../keys.tsv."
    lines = ("\t".join((rows[kind] | {"type": kind}).get(column, "") for column in COLUMNS) for kind in sorted(rows))
    return "\n".join([title, "\t".join(COLUMNS), *lines, ""])
