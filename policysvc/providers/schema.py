"""Reads a provider's generated schema, one block at a time.

A schema file has a line for each block or object: its path, a tab, and its members. A member is written
`name:flags:shape`. A fourth field names the line that holds its own members, if an earlier line has the same ones.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

FOLDER = Path(__file__).parent
SCHEMA_FILE = "generated/schema.tsv"
RETIRED_FILE = "generated/retired.tsv"
CONFIGURATION = "provider"  # the path of the provider's own block
DATA_PREFIX = "data:"

FLAGS = {"required": "r", "optional": "o", "computed": "c", "sensitive": "s", "write_only": "w", "block": "b"}
# A shape is any number of collections, then what they hold: `Lt` is a list of text.
COLLECTIONS = {"list": "L", "set": "S", "map": "M"}
ELEMENTS = {"string": "t", "number": "n", "bool": "b", "object": "o", "dynamic": "a"}


@dataclass(frozen=True)
class SchemaAttribute:
    """An attribute, a nested block, or the whole block of a type or a provider."""

    flags: str
    shape: str
    _schema: "Schema" = field(repr=False)
    _members_at: str

    @property
    def is_required(self) -> bool:
        return FLAGS["required"] in self.flags

    @property
    def is_optional(self) -> bool:
        return FLAGS["optional"] in self.flags

    @property
    def is_settable(self) -> bool:
        return self.is_required or self.is_optional

    @property
    def is_computed(self) -> bool:
        """Whether the provider may set it. False for any block: schemas do not say which a provider fills in."""
        return FLAGS["computed"] in self.flags

    @property
    def is_sensitive(self) -> bool:
        return FLAGS["sensitive"] in self.flags

    @property
    def is_write_only(self) -> bool:
        return FLAGS["write_only"] in self.flags

    @property
    def is_block(self) -> bool:
        return FLAGS["block"] in self.flags

    @property
    def is_text(self) -> bool:
        return self.shape == ELEMENTS["string"]

    @property
    def can_be_dynamic(self) -> bool:
        """Whether it can be written as blocks, as even a list of objects such as `ingress` can."""
        return self.is_block or (self.is_settable and self.shape in ("Lo", "So"))

    @property
    def members(self) -> Mapping[str, "SchemaAttribute"]:
        """The members of the object that it is, or of each object that it holds."""
        return self._schema.members_at(self._members_at) if self.shape.endswith(ELEMENTS["object"]) else {}

    def find(self, path: str) -> "SchemaAttribute | None":
        """Return the member at a dotted path without indexes."""
        name, _, rest = path.partition(".")
        member = self.members.get(name)
        return member.find(rest) if member and rest else member

    def descendants(self) -> Iterator[tuple[str, "SchemaAttribute"]]:
        """Yield each member at any depth, with its dotted path. A few types, such as WAF's, have very many."""
        for name, member in self.members.items():
            yield name, member
            yield from ((f"{name}.{path}", inner) for path, inner in member.descendants())

    def sensitive_paths(self) -> list[str]:
        """Return the dotted paths of the members that are sensitive or write-only."""
        return [path for path, member in self.descendants() if member.is_sensitive or member.is_write_only]


class Schema:
    """The blocks of one provider. A provider without generated facts has none."""

    def __init__(self, file: Path | None) -> None:
        self._file = file
        self._members: dict[str, dict[str, SchemaAttribute]] = {}

    @property
    def configuration(self) -> SchemaAttribute | None:
        """The provider's own block. Many mark no credential in it as sensitive: aws, google and helm among them."""
        return self._block(CONFIGURATION)

    def resource(self, type_name: str) -> SchemaAttribute | None:
        return self._block(type_name) if type_name in self.resource_types else None

    def data_source(self, type_name: str) -> SchemaAttribute | None:
        return self._block(DATA_PREFIX + type_name) if type_name in self.data_types else None

    @cached_property
    def resource_types(self) -> frozenset[str]:
        return frozenset(path for path in self._tops if path != CONFIGURATION and not path.startswith(DATA_PREFIX))

    @cached_property
    def data_types(self) -> frozenset[str]:
        return frozenset(path.removeprefix(DATA_PREFIX) for path in self._tops if path.startswith(DATA_PREFIX))

    def has_attribute_named(self, name: str) -> bool:
        """Return whether any type has such an attribute, at any depth."""
        return any(f" {name}:" in f" {members}" for members in self._lines.values())

    def members_at(self, path: str) -> dict[str, SchemaAttribute]:
        if path not in self._members:
            fields = (member.split(":", 3) for member in self._lines[path].split())
            self._members[path] = {
                name: SchemaAttribute(flags, shape, self, shared[0] if shared else f"{path}.{name}")
                for name, flags, shape, *shared in fields
            }
        return self._members[path]

    def _block(self, path: str) -> SchemaAttribute | None:
        return SchemaAttribute(FLAGS["block"], ELEMENTS["object"], self, path) if path in self._lines else None

    @cached_property
    def _tops(self) -> list[str]:
        return [path for path in self._lines if "." not in path]

    @cached_property
    def _lines(self) -> dict[str, str]:
        lines = self._file.read_text(encoding="utf-8").splitlines() if self._file else []
        return {path: members for path, _, members in (line.partition("\t") for line in lines if line[0] != "#")}


@cache
def provider_names() -> frozenset[str]:
    """Return the providers that have generated facts."""
    return frozenset(file.relative_to(FOLDER).parts[0] for file in FOLDER.glob(f"*/{SCHEMA_FILE}"))


def schema_of(provider: str) -> Schema:
    """Return the newest schema that we know. `provider` is the last part of its source, such as `aws`."""
    return _schema(provider if provider in provider_names() else None, SCHEMA_FILE)


def retired_from(provider: str) -> Schema:
    """Return the types and attributes that only its older versions have."""
    return _schema(provider if provider in provider_names() else None, RETIRED_FILE)


@cache
def _schema(provider: str | None, name: str) -> Schema:
    return Schema(FOLDER / provider / name if provider and (FOLDER / provider / name).exists() else None)
