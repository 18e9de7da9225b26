"""Edits that send resources through another provider configuration, or point a configuration elsewhere."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial

from policysvc.edits.account_rewrite import account_rewrite
from policysvc.edits.layout import Layout
from policysvc.edits.model import Boldness, Edit, Effect, Landing
from policysvc.edits.routes import Routes, spelled
from policysvc.edits.writing import Writer
from policysvc.inventory.model import Fact, Provider, Resource
from policysvc.inventory.modules import ModuleCall, ResourceBlock
from policysvc.inventory.values.resolver import provider_block
from policysvc.terraform.plan.address import without_keys


class ProviderEdits:
    def __init__(self, layout: Layout, writer: Writer) -> None:
        self._layout = layout
        self._writer = writer
        self._routes = Routes(layout.inventory.providers)
        self._of_block = cache(self._block_edit)
        self._of_map = cache(self._map_edit)
        self._of_unseen_map = cache(self._unseen_map_edit)
        self._new_alias = cache(self._alias_edit)
        self.set_place = cache(self._set_place)

    def choices(self, resource: Resource) -> Iterator[tuple[Landing, Callable[[], Edit | None]]]:
        """Where each edit would put the resource. Working out the whole edit costs more, so it waits until asked."""
        routes, now = self._routes, resource.provider
        if now.candidates or now.has_for_each:
            return

        def others(call: ModuleCall) -> Iterator[tuple[str, Landing]]:
            for name, provider in routes.choices(call, now).items():
                if provider is not now:
                    yield name, self._layout.through(resource, self._layout.landing(provider))

        if routes.name_used_by(resource):
            for name, landing in others(resource.module.call):
                yield landing, partial(self._of_block, resource.block, name)
        for call, inner in routes.hops(resource):
            for name, landing in others(call.parent or call):
                yield landing, partial(self._of_map, call, inner, name)
        if resource.module.parent and resource.block.source is None and now.module.parent is None:
            *_, outermost, root = resource.module.lineage()
            for _name, landing in others(root.call):
                yield landing, partial(self._of_unseen_map, outermost.call, now, landing.provider)

    def through_new_alias(self, resource: Resource, region: str) -> Iterator[tuple[Edit, Edit]]:
        """For a region that has no provider yet: a copy of the resource's own, and the edit that uses it."""
        own, wanted = resource.provider, self._layout.landing(resource.provider)._replace(region=region)
        if self._layout.through(resource, wanted).region != region or not (declaring := self._new_alias(own, region)):
            return
        name = spelled(own.name, region.replace("-", "_"))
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
        return Edit(address, sentence, snippet, Boldness.ADDS, Effect(), block.location, change)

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
            return Edit(f"provider of {address}", sentence, "", Boldness.REMOVES, effect, location, change)
        was_chosen = "." in (self._routes.name_used_by(instances[0]) or "")
        return Edit(
            f"provider of {address}",
            f"Give {address} the provider {name}.",
            f"provider = {name}",
            Boldness.REPLACES if was_chosen else Boldness.ADDS,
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
        written, was = block.attributes.get("providers"), self._routes.handed(call).get(inner)
        value = _with_entry(written.text, inner, outer) if written else f"{{\n  {inner} = {outer}\n}}"
        entries = self._routes.handed(call) | {inner: outer}
        change = self._writer.set(block, "providers", value, below=("source", "version")) if value else None
        return Edit(
            f"{inner} in {call.path}",
            f"In the call of {call.path}, pass {outer}{f' in place of {was}' if was else ''}.",
            "".join(["providers = {\n", *(f"  {key} = {name}\n" for key, name in entries.items()), "}"]),
            Boldness.ADDS if was in (None, inner) else Boldness.REPLACES if "." in outer else Boldness.REMOVES,
            effect,
            (written or block).location,
            change,
        )

    def _unseen_map_edit(self, call: ModuleCall, old: Provider, new: Provider) -> Edit | None:
        """Without source the map's keys are not known, so there is nothing to paste."""
        effect = self._rerouted({resource: new for resource in self._layout.below(call) if resource.provider is old})
        was, name = spelled(old.name, old.alias), spelled(new.name, new.alias)
        sentence = f"In the providers map of {call.path}, pass {name} where the module now gets {was}."
        boldness = Boldness.REMOVES if not new.alias else Boldness.REPLACES if old.alias else Boldness.ADDS
        location = call.source_call.location if call.source_call else None
        return Edit(f"{was} in {call.path}", sentence, "", boldness, effect, location) if effect else None

    def _set_place(self, provider: Provider, part: str, place: str) -> Edit | None:
        if provider.has_for_each or provider.module.parent:  # one text serves several configurations
            return None
        block, before = provider_block(provider), self._layout.landing(provider)
        if part == "region":
            landing, name, value = before._replace(region=place), "region", json.dumps(place)
            written = block.attributes.get(name) if block else None
            change = self._writer.set(block, name, value) if block else None
        elif block and (found := account_rewrite(provider, block, place, self._layout.inventory)):
            landing, (name, written, value) = before._replace(account=place), found
            change = self._writer.replace(written, value)
        else:
            return None
        users = (resource for resource in provider.resources if not resource.leaves_state)
        return Edit(
            f"{part} of {provider.address}",
            f"Point {provider.address} to {place if part == 'region' else 'its own account'}.",
            f"{name} = {value}",
            Boldness.REPLACES,
            Effect({provider: landing, **{user: self._layout.through(user, landing) for user in users}}),
            (written or block).location if block else None,
            change,
        )

    def _rerouted(self, providers: Mapping[Resource, Provider | None]) -> Effect | None:
        moves: dict[Resource | Provider, Landing] = {}
        for resource, provider in providers.items():
            if provider is None:
                return None
            if provider is not resource.provider:
                moves[resource] = self._layout.through(resource, self._layout.landing(provider))
        return Effect(moves)


def _with_entry(text: str, inner: str, outer: str) -> str | None:
    """The text of a `providers` map with one entry changed or added."""
    entry = re.compile(rf'(?m)((?:^|[{{,])\s*"?{re.escape(inner)}"?\s*[=:]\s*)"?[\w.-]+"?(?![\w.\["-])')
    changed, count = entry.subn(lambda match: match[1] + outer, text)
    if count:
        return changed if count == 1 else None
    if opening := re.match(r"\{[ \t]*\n([ \t]*)", text):
        return f"{opening[0]}{inner} = {outer}\n{opening[1]}{text[opening.end() :]}"
    return f"{{ {inner} = {outer},{text[1:]}" if re.match(r"\{[ \t]*\w", text) else None
