"""Edits that send resources through another provider configuration, or point a configuration elsewhere."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from policysvc.edits.layout import PlanLayout
from policysvc.edits.model import Edit, Effect, Invasiveness, Placement
from policysvc.edits.writing import SourceWriter, attributes_at
from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.inventory import Inventory
from policysvc.inventory.model import Fact, ModuleCall, Provider, Resource, ResourceBlock
from policysvc.inventory.values.resolver import provider_block
from policysvc.terraform.plan.address import without_keys
from policysvc.terraform.source.parse import parse_expression
from policysvc.terraform.source.provider_syntax import chosen_provider, provider_name
from policysvc.terraform.source.syntax import Attribute, Block, SyntaxFault


class _ProviderRoutes:
    """Follows a provider's name in one module, through `providers` maps, to a configuration."""

    def __init__(self, providers: Sequence[Provider]) -> None:
        self._declared: dict[str, dict[str, Provider]] = {}
        for provider in providers:
            in_module = self._declared.setdefault(provider.module.call.path, {})
            in_module[provider_name(provider.name, provider.alias)] = provider
        self._proposed: dict[str, Provider] = {}

    def propose(self, provider: Provider) -> bool:
        """Declare in the root module a configuration that an edit would add. Return False if its name is taken."""
        name = provider_name(provider.name, provider.alias)
        return name not in self._declared.get("", ()) and self._proposed.setdefault(name, provider) is provider

    def name_used_by(self, resource: Resource) -> str | None:
        """Return the provider's name in the resource's own module. Without source, only the root's is known."""
        if resource.module.parent is None:
            return provider_name(resource.provider.name, resource.provider.alias)
        if resource.block.source is None:
            return None
        written = chosen_provider(resource.block.source)
        return provider_name(*written[:2]) if written else resource.type.partition("_")[0]

    def resolve(self, call: ModuleCall, name: str) -> Provider | None:
        while name not in self._declared.get(call.path, ()):
            if call.parent is None:
                return self._proposed.get(name)
            if call.source_call is None or ("." in name and name not in _passed_names(call)):
                return None
            call, name = call.parent, _passed_names(call).get(name, name)
        provider = self._declared[call.path][name]
        return None if provider.has_for_each else provider

    def hops(self, resource: Resource) -> Iterator[tuple[ModuleCall, str]]:
        """Yield each module call that passes a resource's provider down, innermost first, with the name inside it."""
        call, name = resource.module.call, self.name_used_by(resource)
        while name and call.parent and call.source_call and name not in self._declared.get(call.path, ()):
            yield call, name
            call, name = call.parent, _passed_names(call).get(name, name)

    def choices(self, call: ModuleCall, like: Provider) -> dict[str, Provider]:
        """Return the declared configurations of the same provider, by the names that this module can use."""
        names = {*self._declared.get(call.path, ()), *_passed_names(call), like.name}
        found = {name: self.resolve(call, name) for name in sorted(names)}
        return {
            name: provider
            for name, provider in found.items()
            if provider and provider.source == like.source and provider.declared is not False
        }


def _passed_names(call: ModuleCall) -> dict[str, str]:
    """Return the caller's name for each provider that a call passes, by the module's name for it."""
    return {inner: provider_name(name, alias) for inner, (name, alias, _) in call.passed_providers.items()}


class ProviderEdits:
    """Makes the edits of `provider` arguments, `providers` maps and provider blocks."""

    def __init__(self, layout: PlanLayout, writer: SourceWriter) -> None:
        self._layout = layout
        self._writer = writer
        self._routes = _ProviderRoutes(layout.inventory.providers)
        self._of_block = cache(self._block_edit)
        self._of_map = cache(self._map_edit)
        self._of_unseen_map = cache(self._unseen_map_edit)
        self._new_alias = cache(self._alias_edit)
        self.set_place = cache(self._set_place)

    def choices(self, resource: Resource) -> Iterator[tuple[Placement, Callable[[], Edit | None]]]:
        """Yield where each edit would put the resource, and a function that works out the whole, costly edit."""
        routes, now = self._routes, resource.provider
        if now.candidates or now.has_for_each:
            return

        def others(call: ModuleCall) -> Iterator[tuple[str, Placement]]:
            for name, provider in routes.choices(call, now).items():
                if provider is not now:
                    yield name, self._layout.through(resource, self._layout.placement(provider))

        if routes.name_used_by(resource):
            for name, placement in others(resource.module.call):
                yield placement, partial(self._of_block, resource.block, name)
        for call, inner in routes.hops(resource):
            for name, placement in others(call.parent or call):
                yield placement, partial(self._of_map, call, inner, name)
        if resource.module.parent and resource.block.source is None and now.module.parent is None:
            *_, outermost, root = resource.module.lineage()
            for _name, placement in others(root.call):
                yield placement, partial(self._of_unseen_map, outermost.call, now, placement.provider)

    def through_new_alias(self, resource: Resource, region: str) -> Iterator[tuple[Edit, Edit]]:
        """Yield, for a region that has no provider yet, a copy of the resource's own and the edit that uses it."""
        own, wanted = resource.provider, self._layout.placement(resource.provider)._replace(region=region)
        if self._layout.through(resource, wanted).region != region or not (declaring := self._new_alias(own, region)):
            return
        name = provider_name(own.name, region.replace("-", "_"))
        hops = [(call, inner) for call, inner in self._routes.hops(resource) if call.parent is own.module.call]
        if edit := self._of_map(*hops[0], name) if hops else self._of_block(resource.block, name):
            yield edit, declaring

    def _alias_edit(self, like: Provider, region: str) -> Edit | None:
        block, alias = provider_block(like), region.replace("-", "_")
        address = f"provider.{like.name}.{alias}"
        providers = self._layout.inventory.providers
        if block is None or like.module.parent or like.has_for_each or "zone" in block.attributes:
            return None
        if any(each.source == like.source and each.region.value == region for each in providers):
            return None
        proposed = replace(like, address=address, alias=alias, region=Fact(region), resources=[])
        change = self._writer.copy(block, {"alias": json.dumps(alias), "region": json.dumps(region)})
        if change is None or not self._routes.propose(proposed):
            return None
        snippet = "".join(change.added).strip()
        sentence = f"Declare {address}."
        if not self._layout.inventory.public_source.has_text(snippet):
            sentence = f"Declare {address} as a copy of {like.address}, with the region {region}."
        return Edit(address, sentence, snippet, Invasiveness.ADDS, Effect(), block.location, change)

    def _block_edit(self, block: ResourceBlock, name: str) -> Edit | None:
        instances = self._layout.written_alike(block)
        providers = {resource: self._routes.resolve(resource.module.call, name) for resource in instances}
        if (effect := self._rerouted(providers)) is None:
            return None
        address, source = without_keys(instances[0].address), block.source
        written = source.attributes.get("provider") if source else None
        location = (written or source).location if source else None
        if name == block.id[1].partition("_")[0]:
            change = self._writer.remove(written) if written else None
            sentence = f"Remove the provider argument of {address}, so that it uses the default."
            return Edit(f"provider of {address}", sentence, "", Invasiveness.REMOVES, effect, location, change)
        was_chosen = "." in (self._routes.name_used_by(instances[0]) or "")
        return Edit(
            f"provider of {address}",
            f"Give {address} the provider {name}.",
            f"provider = {name}",
            Invasiveness.REPLACES if was_chosen else Invasiveness.ADDS,
            effect,
            location,
            self._writer.set(source, "provider", name) if source else None,
        )

    def _map_edit(self, call: ModuleCall, inner: str, outer: str) -> Edit | None:
        providers = {
            resource: self._routes.resolve(alike.parent or alike, outer)
            for alike in self._layout.calls_alike(call)
            for resource in self._layout.below(alike)
            if (alike, inner) in self._routes.hops(resource)
        }
        block = call.source_call
        if (effect := self._rerouted(providers)) is None or block is None:
            return None
        written, was = block.attributes.get("providers"), _passed_names(call).get(inner)
        value = _with_entry(written.text, inner, outer) if written else f"{{\n  {inner} = {outer}\n}}"
        entries = _passed_names(call) | {inner: outer}
        change = self._writer.set(block, "providers", value, below=("source", "version")) if value else None
        return Edit(
            f"{inner} in {call.path}",
            f"In the call of {call.path}, pass {outer}{f' in place of {was}' if was else ''}.",
            "".join(["providers = {\n", *(f"  {key} = {name}\n" for key, name in entries.items()), "}"]),
            Invasiveness.ADDS
            if was in (None, inner)
            else Invasiveness.REPLACES
            if "." in outer
            else Invasiveness.REMOVES,
            effect,
            (written or block).location,
            change,
        )

    def _unseen_map_edit(self, call: ModuleCall, old: Provider, new: Provider) -> Edit | None:
        """Return an edit in words only. Without source the map's keys are not known, so there is nothing to paste."""
        effect = self._rerouted({resource: new for resource in self._layout.below(call) if resource.provider is old})
        was, name = provider_name(old.name, old.alias), provider_name(new.name, new.alias)
        sentence = f"In the providers map of {call.path}, pass {name} where the module now gets {was}."
        invasiveness = (
            Invasiveness.REMOVES if not new.alias else Invasiveness.REPLACES if old.alias else Invasiveness.ADDS
        )
        location = call.source_call.location if call.source_call else None
        return Edit(f"{was} in {call.path}", sentence, "", invasiveness, effect, location) if effect else None

    def _set_place(self, provider: Provider, part: str, place: str) -> Edit | None:
        if provider.has_for_each or provider.module.parent:  # one text serves several configurations
            return None
        block, before = provider_block(provider), self._layout.placement(provider)
        if part == "region":
            placement, name, value = before._replace(region=place), "region", json.dumps(place)
            written = block.attributes.get(name) if block else None
            change = self._writer.set(block, name, value) if block else None
        elif block and (found := _account_rewrite(provider, block, place, self._layout.inventory)):
            placement, (name, written, value) = before._replace(account=place), found
            change = self._writer.replace(written, value)
        else:
            return None
        users = (resource for resource in provider.resources if not resource.leaves_state)
        return Edit(
            f"{part} of {provider.address}",
            f"Point {provider.address} to {place if part == 'region' else 'its own account'}.",
            f"{name} = {value}",
            Invasiveness.REPLACES,
            Effect({provider: placement, **{user: self._layout.through(user, placement) for user in users}}),
            (written or block).location if block else None,
            change,
        )

    def _rerouted(self, providers: Mapping[Resource, Provider | None]) -> Effect | None:
        moves: dict[Resource | Provider, Placement] = {}
        for resource, provider in providers.items():
            if provider is None:
                return None
            if provider is not resource.provider:
                moves[resource] = self._layout.through(resource, self._layout.placement(provider))
        return Effect(moves)


def _with_entry(text: str, inner: str, outer: str) -> str | None:
    """Return the text of a `providers` map with one entry changed or added."""
    entry = re.compile(rf'(?m)((?:^|[{{,])\s*"?{re.escape(inner)}"?\s*[=:]\s*)"?[\w.-]+"?(?![\w.\["-])')
    changed, count = entry.subn(lambda match: match[1] + outer, text)
    if count:
        return changed if count == 1 else None
    if opening := re.match(r"\{[ \t]*\n([ \t]*)", text):
        return f"{opening[0]}{inner} = {outer}\n{opening[1]}{text[opening.end() :]}"
    return f"{{ {inner} = {outer},{text[1:]}" if re.match(r"\{[ \t]*\w", text) else None


class _AccountRewrite(NamedTuple):
    name: str
    attribute: Attribute
    value: str


def _account_rewrite(provider: Provider, block: Block, account: str, inventory: Inventory) -> _AccountRewrite | None:
    """Rewrite the argument that names a provider's account, if there is one and the new text gives the account."""
    cloud = cloud_named(provider.cloud)
    written = [(path, attribute) for path in cloud.account_arguments for attribute in attributes_at(block, path)]
    if len(written) != 1:
        return None
    [(path, attribute)] = written
    for text in _variants(attribute.text, provider, account):
        try:
            value = inventory.resolver.from_source.expression(provider.module, block, None, parse_expression(text))
        except SyntaxFault:
            continue
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        if isinstance(value, str) and cloud.account_in_argument(value) == account:
            return _AccountRewrite(path.rpartition(".")[2], attribute, text)
    return None


def _variants(text: str, provider: Provider, account: str) -> Iterator[str]:
    """Yield texts to try. A block copied from another alias still has that one's word: `local.accounts.staging`."""
    if provider.alias:
        for word in re.findall(r"[A-Za-z][\w-]*", text):
            for old in dict.fromkeys([word, *re.split("[_-]", word)]):
                for new in dict.fromkeys([provider.alias, provider.alias.replace("_", "-")]):
                    yield text.replace(word, word.replace(old, new))
    if provider.account.value:
        yield text.replace(provider.account.value, account)
