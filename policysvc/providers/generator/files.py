"""Writes a provider's generated files: its keys, and its schema from `terraform providers schema -json`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from policysvc.providers.generator.keys import add_identity_schemas, add_import_ids
from policysvc.providers.generator.provider import FactSource, GeneratedFacts, InstalledProvider
from policysvc.providers.keys import COLUMNS, GENERATED_FILE, Row
from policysvc.providers.schema import (
    COLLECTIONS,
    CONFIGURATION,
    DATA_PREFIX,
    ELEMENTS,
    FLAGS,
    RETIRED_FILE,
    SCHEMA_FILE,
)
from policysvc.terraform.plan.model import Json


def generated_files(provider: InstalledProvider, own_sources: Sequence[FactSource] = ()) -> dict[str, str]:
    """Return the text of each file, by its path in the provider's folder."""
    facts = GeneratedFacts()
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


def _keys_text(provider: InstalledProvider, rows: Mapping[str, Row]) -> str:
    title = f"# The keys of {provider.source} {next(iter(provider.schemas))}. Generated; correct them in ../keys.tsv."
    lines = ("\t".join((rows[kind] | {"type": kind}).get(column, "") for column in COLUMNS) for kind in sorted(rows))
    return "\n".join([title, "\t".join(COLUMNS), *lines, ""])


class _Member(NamedTuple):
    name: str
    flags: str
    shape: str
    members: "_Members" = ()


_Members = tuple[_Member, ...]


def schema_files(source: str, schemas: Mapping[str, Json]) -> dict[str, str]:
    """Return the text of each file, by its path in the provider's folder.

    `schemas` has the provider's entry of `provider_schemas` for each version, newest first.
    """
    newest, *older = schemas
    current = _blocks(schemas[newest])
    files = {SCHEMA_FILE: _text(f"The schema of {source} {newest}", current)}
    if older:
        earlier = _merged([block for version in older for block in _blocks(schemas[version])])
        title = f"What {source} {', '.join(older)} had and {newest} lacks"
        files[RETIRED_FILE] = _text(title, _without(earlier, current))
    return files


def _blocks(schema: Json) -> _Members:
    entries = {CONFIGURATION: schema["provider"], **schema.get("resource_schemas", {})}
    entries |= {DATA_PREFIX + name: entry for name, entry in schema.get("data_source_schemas", {}).items()}
    return tuple(_Member(name, "", "", _block_members(entry["block"])) for name, entry in sorted(entries.items()))


def _block_members(block: Json) -> _Members:
    members = [_attribute(name, attribute) for name, attribute in block.get("attributes", {}).items()]
    for name, nested in block.get("block_types", {}).items():
        flags = FLAGS["required" if nested.get("min_items") else "optional"] + FLAGS["block"]
        members.append(_Member(name, flags, _nested_shape(nested), _block_members(nested["block"])))
    return tuple(sorted(members))


def _attribute(name: str, attribute: Json) -> _Member:
    flags = "".join(letter for word, letter in FLAGS.items() if attribute.get(word))
    if nested := attribute.get("nested_type"):
        return _Member(name, flags, _nested_shape(nested), _block_members(nested))
    return _typed(name, flags, attribute["type"])


def _nested_shape(nested: Json) -> str:
    return COLLECTIONS.get(nested["nesting_mode"], "") + ELEMENTS["object"]


def _typed(name: str, flags: str, kind: Any) -> _Member:
    match kind:
        case ["object", members]:
            # A type says nothing of who sets each member, so a provider may fill in any of them.
            inner = (FLAGS["optional"] if {FLAGS["required"], FLAGS["optional"]} & set(flags) else "") + FLAGS[
                "computed"
            ]
            typed = (_typed(key, inner, member) for key, member in sorted(members.items()))
            return _Member(name, flags, ELEMENTS["object"], tuple(typed))
        case ["tuple", _]:
            return _Member(name, flags, ELEMENTS["dynamic"])
        case [collection, element]:
            member = _typed(name, flags, element)
            return member._replace(shape=COLLECTIONS[collection] + member.shape)
    return _Member(name, flags, ELEMENTS[kind])


def _merged(members: list[_Member]) -> _Members:
    """Return one member of each name. The first gives the flags."""
    found: dict[str, _Member] = {}
    for member in members:
        first = found.setdefault(member.name, member)
        if first.members != member.members:
            found[member.name] = first._replace(members=_merged([*first.members, *member.members]))
    return tuple(sorted(found.values()))


def _without(members: _Members, others: _Members) -> _Members:
    by_name = {other.name: other for other in others}
    left = []
    for member in members:
        if member.name not in by_name:
            left.append(member)
        elif inner := _without(member.members, by_name[member.name].members):
            left.append(member._replace(members=inner))
    return tuple(left)


def _text(title: str, blocks: _Members) -> str:
    lines = [line for block in blocks for line in _lines(block.name, block.members, {})]
    return "\n".join([f"# {title}. Generated by `python -m scripts.facts.generate`; do not edit.", *lines, ""])


def _lines(path: str, members: _Members, written: dict[_Members, str]) -> Iterator[str]:
    """Yield a block's lines. Objects with the same members share one, or WAF's statements would take thousands."""
    fields, own_lines = [], []
    for member in members:
        fields.append(f"{member.name}:{member.flags}:{member.shape}")
        if member.shape.endswith(ELEMENTS["object"]):
            place = f"{path}.{member.name}"
            if (shared := written.setdefault(member.members, place)) == place:
                own_lines.append((place, member.members))
            else:
                fields[-1] += f":{shared}"
    yield f"{path}\t{' '.join(fields)}"
    for place, inner in own_lines:
        yield from _lines(place, inner, written)
