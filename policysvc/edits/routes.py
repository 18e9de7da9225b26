"""How a provider's name in one module leads, through `providers` maps, to a configuration."""

from collections.abc import Iterator, Sequence
from functools import cache

from policysvc.inventory.model import Provider, Resource
from policysvc.inventory.modules import ModuleCall
from policysvc.terraform.source.references import provider_map, provider_reference


def spelled(name: str, alias: str | None) -> str:
    return f"{name}.{alias}" if alias else name


class Routes:
    def __init__(self, providers: Sequence[Provider]) -> None:
        self._declared: dict[str, dict[str, Provider]] = {}
        for provider in providers:
            self._declared.setdefault(provider.module.call.path, {})[spelled(provider.name, provider.alias)] = provider
        self.handed = cache(_handed)
        self._proposed: dict[str, Provider] = {}

    def propose(self, provider: Provider) -> bool:
        """Lets the root module's name of a configuration that an edit would add resolve. False if it is taken."""
        name = spelled(provider.name, provider.alias)
        return name not in self._declared.get("", ()) and self._proposed.setdefault(name, provider) is provider

    def name_used_by(self, resource: Resource) -> str | None:
        """As its own module spells it. Without source that is known only at the root."""
        if resource.module.parent is None:
            return spelled(resource.provider.name, resource.provider.alias)
        if resource.block.source is None:
            return None
        attribute = resource.block.source.attributes.get("provider")
        written = provider_reference(attribute.expression) if attribute else None
        return spelled(*written[:2]) if written else resource.type.partition("_")[0]

    def resolve(self, call: ModuleCall, name: str) -> Provider | None:
        while name not in self._declared.get(call.path, ()):
            if call.parent is None:
                return self._proposed.get(name)
            if call.source_call is None or ("." in name and name not in self.handed(call)):
                return None
            call, name = call.parent, self.handed(call).get(name, name)
        provider = self._declared[call.path][name]
        return None if provider.has_for_each else provider

    def hops(self, resource: Resource) -> Iterator[tuple[ModuleCall, str]]:
        """Each module call that passes its provider down, innermost first, with the name inside that module."""
        call, name = resource.module.call, self.name_used_by(resource)
        while name and call.parent and call.source_call and name not in self._declared.get(call.path, ()):
            yield call, name
            call, name = call.parent, self.handed(call).get(name, name)

    def choices(self, call: ModuleCall, like: Provider) -> dict[str, Provider]:
        """By the names that this module can use, the declared configurations of the same provider."""
        names = {*self._declared.get(call.path, ()), *self.handed(call), like.name}
        found = {name: self.resolve(call, name) for name in sorted(names)}
        return {
            name: provider
            for name, provider in found.items()
            if provider and provider.source == like.source and provider.declared is not False
        }


def _handed(call: ModuleCall) -> dict[str, str]:
    attribute = call.source_call.attributes.get("providers") if call.source_call else None
    entries = provider_map(attribute.expression) if attribute else {}
    return {inner: spelled(name, alias) for inner, (name, alias, _) in entries.items()}
