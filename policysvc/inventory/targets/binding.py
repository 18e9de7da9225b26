"""Lists provider configurations, and finds the one that each resource goes through."""

from dataclasses import replace
from typing import NamedTuple

from policysvc.inventory.model import Module, ModuleCall, OtherBlock, Provider, Resource, ResourceBlock
from policysvc.inventory.values.resolver import Resolver, provider_block
from policysvc.terraform.plan.address import Key, within
from policysvc.terraform.plan.expressions import arguments, cloud_of, provider_cloud, traversals
from policysvc.terraform.plan.model import Json, Plan
from policysvc.terraform.source.provider_syntax import chosen_provider, provider_name


class _Declaration(NamedTuple):
    module_path: str
    name: str
    alias: str | None


class Providers:
    """The provider configurations of a plan. `bind` gives a resource its own."""

    def __init__(self, plan: Plan, root: Module, resolver: Resolver) -> None:
        self._root = root
        self._configs = plan.provider_configs
        self._resolver = resolver
        self._by_key: dict[str, Provider] = {}
        self._by_declaration: dict[_Declaration, Provider] = {}
        # Instances of `for_each` configurations, and stand-ins where the configuration is in doubt.
        self._derived: dict[tuple[str, Key | Resource], Provider] = {}
        for key, config in sorted(plan.provider_configs.items()):
            # A child's entry without settings is a place for its caller to fill, not a configuration.
            if config.get("expressions") or not config.get("module_address"):
                self._by_key[key] = self._add(config)
        self._find_uses()

    @property
    def configurations(self) -> list[Provider]:
        return sorted(self._by_declaration.values(), key=lambda provider: provider.address)

    @property
    def derived(self) -> list[Provider]:
        return list(self._derived.values())

    def bind(self, resource: Resource) -> None:
        provider = resource.block.provider
        if provider is None:
            provider = resource.block.provider = self._for_block(resource.block, resource.cloud)
        if provider.has_for_each:
            provider = self._instance(provider, resource)
        resource.provider = provider
        provider.resources.append(resource)

    def _add(self, config: Json) -> Provider:
        module = self._root.find(config.get("module_address") or "")
        name, alias, expressions = config["name"], config.get("alias"), config.get("expressions") or {}
        address = within(module.address, ".".join(filter(None, ("provider", name, alias))))
        provider = Provider(
            address, name, provider_cloud(config), alias, module, expressions, config.get("full_name") or name
        )
        provider.has_for_each = any(
            traversal[0] == "each" for _, expression in arguments(expressions) for traversal in traversals(expression)
        )
        if not expressions and not alias:
            # `required_providers` alone gives the same entry as an empty block.
            source = module.call.source
            if provider_block(provider) is None:
                provider.declared = False if source and not source.why_unread("provider") else None
        self._by_declaration[_Declaration(module.call.path, name, alias)] = provider
        return provider

    def _default(self, name: str, source: str) -> Provider:
        """Return the root module's default configuration. `source` is a full address, or only the provider's type."""
        in_root = _Declaration("", name, None)
        if found := self._inherited("", name, source):
            return found
        if in_root in self._by_declaration:
            # The root module gives this name to another provider, and has none for this one.
            in_root = _Declaration("", source, None)
            implied = Provider(f'provider["{source}"]', name, cloud_of(source), None, self._root, {}, source)
            implied.declared = False
            self._by_declaration[in_root] = implied
        else:
            provider = self._add({"name": name, "full_name": source})
            provider.declared = bool(provider.declared)  # a block, even an empty one, has an entry in the plan
        return self._by_declaration[in_root]

    def _inherited(self, module_path: str, name: str, source: str) -> Provider | None:
        """Return a module's default configuration of a provider. The source decides, whatever each module calls it."""
        named = self._by_declaration.get(_Declaration(module_path, name, None))
        if named and _may_be(named, source):
            return named
        defaults = (
            each for at, each in self._by_declaration.items() if (at.module_path, at.alias) == (module_path, None)
        )
        return next((each for each in defaults if "/" in source and each.source == source), None)

    def _find_uses(self) -> None:
        """Mark the providers that are used, also by a block with no instances or a module that is passed one."""
        has_aliases = any(provider.alias for provider in self._by_declaration.values())
        for call in self._root.call.descendants():
            for block in call.blocks.values():
                key = block.config.get("provider_config_key") or ""
                if key in self._by_key:
                    self._by_key[key].used = True
                elif key:
                    block.provider = self._for_block(block, key.rpartition(":")[2].partition(".")[0])
            if has_aliases:
                self._find_other_uses(call)
        if any(provider.alias and not provider.used for provider in self._by_declaration.values()):
            for call in self._root.call.descendants():
                for name, alias, _ in call.passed_providers.values():
                    if call.parent and (
                        provider := self._by_declaration.get(_Declaration(call.parent.path, name, alias))
                    ):
                        provider.used = True

    def _find_other_uses(self, call: ModuleCall) -> None:
        """Note the uses by actions and ephemeral blocks. Only OpenTofu's plans list the latter."""
        configs = [{**action, "mode": "action"} for action in call.config.get("actions") or ()]
        configs += [block.config for block in call.blocks.values() if block.id[0] == "ephemeral"]
        for config in configs + _ephemeral_in_source(call):
            block = ResourceBlock(call, config, configured=True)
            provider = self._for_block(block, config["type"].partition("_")[0])
            provider.used = True
            provider.other_blocks.append(OtherBlock(within(call.path, ".".join(block.id)), call.path))
        if call.source is None:
            for name in _ephemeral_providers(call):
                for provider in self._by_declaration.values():
                    if provider.name == name and provider.alias:
                        provider.used = provider.used or None

    def _for_block(self, block: ResourceBlock, cloud: str) -> Provider:
        key = block.config.get("provider_config_key")
        if key in self._by_key:
            return self._by_key[key]
        if not key:
            # Neither the plan nor its state says which configuration made a resource that has left the code.
            of_cloud = [provider for provider in self.configurations if provider.cloud == cloud]
            candidates = [provider for provider in of_cloud if provider.declared] or of_cloud
            return self._one_of(candidates or [self._default(cloud, cloud)], f"{block.call.path}:{block.id}")

        name, _, alias_text = key.rpartition(":")[2].partition(".")
        call, alias = block.call, alias_text or None
        source = self._configs.get(key, {}).get("full_name") or cloud
        while not (provider := self._declared_in(call, name, alias, source)) and call.parent:
            if call.source_call is None:
                return self._one_of(self._could_reach(call, name, alias, source), f"{call.path}:{name}.{alias}")
            if handed := call.passed_providers.get(provider_name(name, alias)):
                name, alias, _ = handed
                source = cloud_of(source)  # what is handed over by name is taken as it is
            call = call.parent
        provider = provider or self._default(name, source)
        provider.used = True
        return provider

    def _declared_in(self, call: ModuleCall, name: str, alias: str | None, source: str) -> Provider | None:
        if alias:
            return self._by_declaration.get(_Declaration(call.path, name, alias))
        return self._inherited(call.path, name, source)

    def _could_reach(self, call: ModuleCall, name: str, alias: str | None, source: str) -> list[Provider]:
        above = [
            provider
            for provider in self.configurations
            if (provider.name == name or provider.cloud == cloud_of(source))
            and _may_be(provider, source)
            and (call.path + ".").startswith(provider.module.call.path + "." if provider.module.parent else "")
        ]
        has_default = any(provider.alias is None for provider in above)
        return above if has_default or (alias and above) else [*above, self._default(name, source)]

    def _one_of(self, candidates: list[Provider], used_at: str) -> Provider:
        if len(candidates) == 1:
            candidates[0].used = True
            return candidates[0]
        for candidate in candidates:
            candidate.used = candidate.used or None
        first = candidates[0]
        stand_in = Provider("unknown provider", first.name, first.cloud, None, self._root, {}, key=used_at)
        stand_in.candidates = tuple(candidates)
        return self._derived.setdefault((used_at, None), stand_in)

    def _instance(self, provider: Provider, resource: Resource) -> Provider:
        key = self._instance_key(resource)
        # Without the key, nothing shows that two resources share an instance.
        slot = (provider.address, resource if key is None else key)
        if slot not in self._derived:
            self._derived[slot] = replace(provider, key=key, resources=[])
        return self._derived[slot]

    def _instance_key(self, resource: Resource) -> str | None:
        """Return the key in `provider = aws.by_site[KEY]`, on the resource or in a `providers` map above it."""
        module, block, key = resource.module, resource.block.source, resource.key
        if block is None:
            return None
        written = chosen_provider(block)
        name, alias, expression = written or (resource.type.partition("_")[0], None, None)
        while expression is None and module.parent and module.call.source_call:
            name, alias, expression = module.call.passed_providers.get(provider_name(name, alias), (name, alias, None))
            module, block, key = module.parent, module.call.source_call, module.key
        value = self._resolver.from_source.expression(module, block, key, expression) if block and expression else None
        return str(value) if isinstance(value, str) else None


def _may_be(provider: Provider, source: str) -> bool:
    """Return whether a provider may have this source. Old plans, and blocks only in source, give no full address."""
    return provider.source == source or "/" not in source or "/" not in provider.source


def _ephemeral_in_source(call: ModuleCall) -> list[Json]:
    """Return the ephemeral blocks that the plan lacks, as it would list them."""
    configs = []
    for block in call.source.blocks("ephemeral") if call.source else ():
        if len(block.labels) == 2 and ("ephemeral", *block.labels) not in call.blocks:
            kind, label = block.labels
            written = chosen_provider(block)
            key = provider_name(*written[:2]) if written else kind.partition("_")[0]
            configs.append(
                {"mode": "ephemeral", "type": kind, "name": label, "provider_config_key": f"{call.path}:{key}"}
            )
    return configs


def _ephemeral_providers(call: ModuleCall) -> set[str]:
    """Return the providers of the ephemeral blocks that the plan refers to and lacks."""
    return {
        str(steps[1]).partition("_")[0]
        for block in call.blocks.values()
        if "ephemeral." in str(block.expressions)
        for _, expression in arguments(block.expressions)
        for steps in traversals(expression)
        if steps[0] == "ephemeral" and len(steps) > 2 and steps[:3] not in call.blocks
    }
