"""A plan whose envelope has been checked."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from policysvc.terraform.plan.address import within

Json = dict[str, Any]
PLACEHOLDER = "REDACTED_SENSITIVE"  # what a sanitized plan has in place of a sensitive value
TERRAFORM_REGISTRY, OPENTOFU_REGISTRY = "registry.terraform.io", "registry.opentofu.org"


@dataclass(frozen=True, eq=False, repr=False)
class ConfiguredModule:
    """A module in the plan's `configuration`, which all its instances share."""

    path: str  # without instance keys, and "" for the root module
    name: str
    call: Json  # the `module` block that calls it
    config: Json
    parent: "ConfiguredModule | None"

    @property
    def key(self) -> str:
        """The names of the calls, joined with dots, as in Terraform's list of installed modules."""
        return ".".join(self.path.split(".")[1::2])


@dataclass(frozen=True)
class Plan:
    """The output of `terraform show -json`, secrets included."""

    document: Json

    def __repr__(self) -> str:
        return "Plan(...)"

    @property
    def changes(self) -> list[Json]:
        return self.document.get("resource_changes") or []

    @property
    def drift(self) -> list[Json]:
        return self.document.get("resource_drift") or []

    @property
    def deferred(self) -> list[Json]:
        return [entry["resource_change"] for entry in self.document.get("deferred_changes") or []]

    @property
    def root_module(self) -> Json:
        return self._configuration.get("root_module") or {}

    @property
    def configured_modules(self) -> list[ConfiguredModule]:
        """Every module of the configuration, each before those that it calls."""
        modules = [ConfiguredModule("", "", {}, self.root_module, None)]
        for parent in modules:
            modules += [
                ConfiguredModule(within(parent.path, f"module.{name}"), name, call, call.get("module") or {}, parent)
                for name, call in (parent.config.get("module_calls") or {}).items()
            ]
        return modules

    @property
    def provider_configs(self) -> dict[str, Json]:
        return self._configuration.get("provider_config") or {}

    @property
    def default_registry(self) -> str:
        """Where the program that made the plan looks for a provider or a module. It tells the two programs apart."""
        names = (str(config.get("full_name")) for config in self.provider_configs.values())
        is_opentofu = any(name.startswith(f"{OPENTOFU_REGISTRY}/") for name in names)
        return OPENTOFU_REGISTRY if is_opentofu else TERRAFORM_REGISTRY

    @property
    def variables(self) -> Json:
        values = ((name, entry.get("value")) for name, entry in (self.document.get("variables") or {}).items())
        return {name: value for name, value in values if value != PLACEHOLDER}

    @property
    def complete(self) -> bool | None:
        """Whether the plan is neither targeted nor deferred. None before Terraform 1.8 and in OpenTofu."""
        return self.document.get("complete")

    @property
    def made_at(self) -> float | None:
        """When the plan was made, to the second. Older versions of Terraform do not say."""
        try:
            return datetime.fromisoformat(self.document["timestamp"]).timestamp()
        except (KeyError, TypeError, ValueError):
            return None

    @property
    def is_whole(self) -> bool:
        """Whether the plan is as Terraform wrote it, and was not cut down to a test's fixture."""
        return "planned_values" in self.document

    @property
    def relevant_attributes(self) -> list[Json] | None:
        """The attributes that the changes read. None before Terraform 1.2, and if the plan was cut down."""
        is_old = re.match(r"0\.|1\.[01]\.|None", str(self.document.get("terraform_version")))
        found = self.document.get("relevant_attributes", None if is_old or not self.is_whole else [])
        return found if isinstance(found, list) and all(isinstance(entry, dict) for entry in found) else None

    @property
    def prior_resources(self) -> list[Json]:
        """The refreshed state. Data sources that were read while planning are here and nowhere else."""
        modules = state_modules((self.document.get("prior_state") or {}).get("values") or {})
        return [
            {**resource, "module_address": module.get("address", "")}
            for module in modules
            for resource in module.get("resources") or []
        ]

    @property
    def _configuration(self) -> Json:
        return self.document.get("configuration") or {}


def state_modules(*states: Json) -> list[Json]:
    """Return every module in trees such as `planned_values`, outer ones first."""
    modules = [state.get("root_module") or {} for state in states]
    for module in modules:
        modules += module.get("child_modules") or ()
    return modules
