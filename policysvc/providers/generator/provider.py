"""An installed provider, as the generator sees it, and the facts that are gathered from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from policysvc.providers.keys import Row
from policysvc.terraform.plan.model import Json

# An import's diagnostic does not say which resource it is about. The log does.
LOG_ERRORS = {"TF_LOG_CORE": "error"}


class Printed(NamedTuple):
    output: str
    log: str


# Takes a configuration and a command's arguments, and gives what the command prints, whether or not it fails.
Terraform = Callable[[str, Sequence[str]], Printed]


@dataclass(frozen=True)
class Provider:
    name: str
    source: str
    schemas: Mapping[str, Json]  # its entry of `provider_schemas` for each version, newest first
    terraform: Terraform
    probe_block: str | None  # the body of its provider block when it is asked for ids. With None, it is not asked

    @property
    def schema(self) -> Json:
        return next(iter(self.schemas.values()))

    @property
    def types(self) -> list[str]:
        return sorted(self.schema.get("resource_schemas", {}))

    def attributes(self, type_name: str) -> Json:
        found: Json = self.schema["resource_schemas"][type_name]["block"].get("attributes", {})
        return found

    def arguments(self, type_name: str) -> dict[str, bool]:
        """The texts and numbers that a configuration can set, and whether each is required."""
        return {
            name: bool(attribute.get("required"))
            for name, attribute in self.attributes(type_name).items()
            if attribute.get("type") in ("string", "number")
            and (attribute.get("required") or (attribute.get("optional") and name != "id"))
        }

    def identity(self, type_name: str) -> Json:
        """The attributes of the type's identity schema. Most types have none."""
        found: Json = self.schema.get("resource_identity_schemas", {}).get(type_name, {}).get("attributes", {})
        return found


@dataclass
class Facts:
    keys: dict[str, Row] = field(default_factory=dict)  # by type. A row may leave out its blank cells
    import_errors: dict[str, str] = field(default_factory=dict)  # by type, what it says of a nonsense id
    files: dict[str, str] = field(default_factory=dict)  # further files, by their path in the provider's folder


# Adds to the facts, or corrects them.
Source = Callable[[Provider, Facts], None]
