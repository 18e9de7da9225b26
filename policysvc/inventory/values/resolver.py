"""The value of an argument: from source where there is source, and otherwise from the plan."""

from collections.abc import Set
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from policysvc.inventory.model import Module, Provider, Resolved, Resource
from policysvc.inventory.values.from_plan import PlanReader, Site, site_of, site_of_call
from policysvc.terraform.plan.expressions import arguments, constant, is_constant, traversals
from policysvc.terraform.plan.model import PLACEHOLDER, Plan
from policysvc.terraform.source.syntax import Block, block_name
from policysvc.terraform.source.values import Unknown, bare, sensitive_parts, unmarked

if TYPE_CHECKING:
    from policysvc.inventory.values.from_source import SourceReader

UNSET = Resolved(None)


def provider_block(provider: Provider) -> Block | None:
    source = provider.module.call.source
    return source.provider(provider.name, provider.alias) if source else None


class Resolver:
    """Gives the value of an argument, or None if it is not set. Where a nested block repeats, the last one counts."""

    def __init__(self, plan: Plan, credentials: Set[str], workspace: str | None = None) -> None:
        self._workspace = workspace
        self._plan = plan
        self.root_variables = plan.variables
        self.credentials = credentials
        # Of the arguments that have been asked for, by their owner and path.
        self.sensitive_arguments: dict[tuple[Provider | Resource, str], Any] = {}
        self.computed_secrets: list[Any] = []  # the sensitive values that source has given so far
        self.from_plan = PlanReader(plan, credentials.__contains__)
        self.resource_argument = cache(self._resource_argument)

    @cached_property
    def from_source(self) -> "SourceReader":
        # A check without source never loads the evaluator.
        from policysvc.inventory.values.from_source import SourceReader

        reader = SourceReader(self._plan, self.from_plan, self.credentials.__contains__, self._workspace)
        self.computed_secrets = reader.computed_secrets
        return reader

    def provider_argument(self, provider: Provider, path: str) -> Resolved:
        block = provider_block(provider)
        found = self._unmarked(provider, path, self.marked_argument(provider, path))
        if found.value is None or isinstance(found.value, Unknown):
            return found
        attribute = block.attributes.get(path) if block else None
        place = f" at {(attribute or block).location}" if block else ""
        how = f"takes {path} from {found.inferred_from}" if found.inferred_from else f"sets {path}"
        return found._replace(evidence=(f"{provider.address} {how}{place}", *found.evidence))

    def module_input(self, module: Module, name: str) -> Any:
        """Return what a module's call gives for a variable. None if that is sensitive."""
        call, expression = module.call, (module.call.call.get("expressions") or {}).get(name)
        if module.parent is None or expression is None:
            return None
        site = site_of_call(module)
        value = self._argument(site, [expression], call.source_call, name).value
        return None if sensitive_parts(value) else value

    def _resource_argument(self, resource: Resource, path: str) -> Resolved:
        expressions = resource.block.arguments.get(path)
        if not expressions:
            return UNSET
        block = None if is_constant(expressions[-1]) else resource.block.source
        return self._unmarked(resource, path, self._argument(site_of(resource), expressions, block, path))

    def marked_argument(self, owner: Provider | Resource, path: str) -> Resolved:
        """Return an argument with its sensitive parts still marked."""
        if isinstance(owner, Resource):
            return self._argument(site_of(owner), owner.block.arguments.get(path, []), owner.block.source, path)
        expressions = [expression for at, expression in arguments(owner.expressions) if at == path]
        return self._argument(Site(owner.module, owner.key), expressions, provider_block(owner), path)

    def whole_argument(self, resource: Resource, name: str) -> Resolved | None:
        """Return an argument or a kind of nested block, with its marks. None unless source agrees with the plan."""
        block = resource.block.source
        if block is None or not _agrees(block, name, resource.block.expressions.get(name)):
            return None
        return Resolved(self.from_source.whole_argument(resource.module, block, resource.key, name))

    def named_value(self, module: Module, root: str, name: str) -> Any:
        """Return a variable or a local, with its marks."""
        if module.call.source:
            return self.from_source.named_value(module, root, name)
        return self.from_plan.value_with_marks(Site(module), {"references": [f"{root}.{name}"]}).value

    def _unmarked(self, owner: Provider | Resource, path: str, found: Resolved) -> Resolved:
        if bare(found.value) == PLACEHOLDER:
            return Resolved(Unknown(f"the plan was sanitized, and does not show {path}"))
        if not sensitive_parts(found.value):
            return found
        value = unmarked(found.value)
        if value is not None:
            self.sensitive_arguments[owner, path] = value
        return found._replace(value=value)

    def _argument(self, site: Site, expressions: list[Any], block: Block | None, path: str) -> Resolved:
        if expressions and is_constant(expressions[-1]):
            return Resolved(constant(expressions[-1]))
        # The plan says which arguments are set, but for those in dynamic blocks, which it drops.
        if block and (expressions or "." in path) and not _was_edited(block, path, expressions):
            found = self.from_source.values_with_marks(site.module, block, site.key, path)
            if found.value:
                return found._replace(value=found.value[-1])
        return self.from_plan.value_with_marks(site, expressions[-1]) if expressions else UNSET


def _agrees(block: Block, name: str, expression: Any) -> bool:
    """Return whether the source sets what the plan says is set, and from the same references."""
    if name in block.attributes:
        return expression is not None and not _was_edited(block, name, [expression])
    written = [nested for nested in block.blocks if nested.kind == name]
    if isinstance(expression, list):
        return len(written) == len(expression) and all(
            _agrees(nested, member, inner)
            for nested, body in zip(written, expression, strict=True)
            for member, inner in (body.items() if isinstance(body, dict) else ())
        )
    return expression is None or any(block_name(nested) == name for nested in block.blocks)


def _was_edited(block: Block, path: str, expressions: list[Any]) -> bool:
    """Return whether the plan's argument refers to something that the source's does not name."""
    attribute = block.attributes.get(path)
    if attribute is None or not expressions:
        return False
    return any(str(step) not in attribute.text for each in traversals(expressions[-1]) for step in each[:2])
