"""The value and the targets of an expression, from a plan alone, which keeps only its constants and references."""

import json
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

from policysvc.inventory.model import Computed, Module, Resolved, Resource, ResourceBlock, ResourceText
from policysvc.providers.schema import SchemaAttribute, schema_of
from policysvc.redaction.secrets import MASK
from policysvc.terraform.plan.address import Key, within
from policysvc.terraform.plan.expressions import Traversal, constant, follow, is_constant
from policysvc.terraform.plan.marks import marked_values, marks_at
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.plan.tracing import (
    SELECTORS,
    BlockReference,
    EachValueReference,
    OutputReference,
    PlanExpression,
    PlanReference,
    ReferenceTracer,
    VariableReference,
)
from policysvc.terraform.source.values import Marks, Sensitive, Unknown, bare, marked, unmarked

IsSecret = Callable[[str], bool]  # for a variable's text that is secret though nothing declares it

MAX_STEPS = 200
# A word such as a region, a stage or an account, or an ARN. Other text may hold a secret beside the wanted value.
_SHOWN = re.compile(r"[\w.-]{0,40}|[A-Za-z]+(?: [A-Za-z]+){1,2}(?: \d)?|arn:[\w:/.@-]{1,200}")


class Site(NamedTuple):
    """Where an expression stands: in a module instance, and in one instance of a block."""

    module: Module
    key: Key = None
    for_each: Any = None


class Targets(NamedTuple):
    resources: tuple[Resource, ...]
    # The expression certainly yields these and no others. If not, it may yield some of them, or something else.
    exact: bool
    # Something that the plan drops, such as a local, may lead to resources that are not listed.
    opaque: bool = False


_NOTHING = Targets((), exact=True)
_OPAQUE = Targets((), exact=False, opaque=True)


def site_of(resource: Resource) -> Site:
    return Site(resource.module, resource.key, resource.block.config.get("for_each_expression"))


def site_of_call(module: Module) -> Site:
    """Return where the arguments of a module's call stand. The root module has no call."""
    assert module.parent
    return Site(module.parent, module.key, module.call.call.get("for_each_expression"))


def schema_for(resource: Resource) -> SchemaAttribute | None:
    """Return what the provider's generated schema says of the resource's type."""
    schema = schema_of(resource.cloud)
    return schema.resource(resource.type) if resource.managed else schema.data_source(resource.type)


def marks_of(resource: Resource) -> Any:
    """Return which of the resource's values are sensitive."""
    side = "before_sensitive" if resource.leaves_state else "after_sensitive"
    return resource.change.get(side) or resource.change.get("sensitive_values")


def attribute_of(resource: Resource, name: str) -> Any:
    """Return a resource's attribute as an expression sees it."""
    origin = f"{resource.address}.{name}"
    marks = marks_at(marks_of(resource), name)
    if resource.is_unknown(name) or name not in resource.values:
        is_id, declared = name in ("id", "arn"), (schema := schema_for(resource)) and schema.members.get(name)
        is_text = declared.is_text if declared else is_id
        unknown = Computed(f"{origin} is not known until apply", origin, resource, is_filled=is_id, is_text=is_text)
        return marked(unknown, marks is True)
    value = resource.values[name]
    if marked_values(value, follow(resource.change, ("after_sensitive", name))):
        return Sensitive(Computed(f"{origin} is sensitive", origin, resource))
    if type(value) is str:
        value = ResourceText(value)
        value.resource = resource
    value = _with_unknowns(value, follow(resource.change.get("after_unknown"), (name,)), origin, resource)
    return _with_marks(value, marks)


def _with_marks(value: Any, marks: Any) -> Any:
    if isinstance(value, dict) and isinstance(marks, dict):
        return {key: _with_marks(item, marks.get(key)) for key, item in value.items()}
    if isinstance(value, list) and isinstance(marks, list):
        return [_with_marks(item, follow(marks, (place,))) for place, item in enumerate(value)]
    return marked(value, marks is True)


def with_secrets_marked(value: Any, is_secret: IsSecret) -> Any:
    if isinstance(value, dict):
        return {key: with_secrets_marked(item, is_secret) for key, item in value.items()}
    if isinstance(value, list):
        return [with_secrets_marked(item, is_secret) for item in value]
    return marked(value, isinstance(value, str) and is_secret(value))


def part_at(value: Any, path: Traversal) -> Any:
    """Return the part of a value at a path. A part of a sensitive value is sensitive."""
    marks = Marks()
    for step in path:
        value = marks.off(value)
        if isinstance(value, Unknown):
            break
        value = follow(value, (step,))
    return marks.on(value)


def _with_unknowns(value: Any, marks: Any, origin: str, resource: Resource) -> Any:
    if marks is True:
        return Computed(f"{origin} is not known until apply", origin, resource)
    if isinstance(value, dict) and isinstance(marks, dict):
        return {k: _with_unknowns(value.get(k), marks.get(k), f"{origin}.{k}", resource) for k in value | marks}
    if isinstance(value, list) and isinstance(marks, list):
        return [_with_unknowns(v, follow(marks, (i,)), f"{origin}[{i}]", resource) for i, v in enumerate(value)]
    return value


def shown(name: str, value: Any) -> tuple[str, ...]:
    """Return a step of evidence. Collections are not shown, since a secret may sit beside the wanted value."""
    if isinstance(value, Sensitive):
        return (f"{name} = {MASK}",) if isinstance(value.value, str) else ()
    is_plain = isinstance(value, str) and _SHOWN.fullmatch(value)
    return (f"{name} = {json.dumps(value, ensure_ascii=False)}",) if is_plain else ()


def safe_steps(steps: Iterable[str], value: Any) -> tuple[str, ...]:
    """Drop the steps that quote text if the value is sensitive, since what it was made from would give it away."""
    return tuple(step for step in steps if not (isinstance(value, Sensitive) and step.endswith('"')))


def _spelled(traversal: Iterable[str | int]) -> str:
    return ".".join(map(str, traversal))


def _instance(module: Module, output: OutputReference) -> Module | None:
    """Return the instance of the called module whose output is meant, if the reference says."""
    is_there = output.key is None or output.key in module.children.get(output.call, ())
    return module.child(output.call, output.key) if output.name and is_there else None


class PlanReader:
    """Reads an expression's value and targets from the plan, by giving each traced reference its instance."""

    def __init__(self, plan: Plan, is_secret: IsSecret) -> None:
        self._plan = plan
        self._is_secret = is_secret
        self._steps = 0

    @cached_property
    def _tracer(self) -> ReferenceTracer:
        return ReferenceTracer(self._plan)

    @cached_property
    def _variables(self) -> Any:
        return with_secrets_marked(self._plan.variables, self._is_secret)

    def value(self, site: Site, expression: Any) -> Resolved:
        found = self.value_with_marks(site, expression)
        return found._replace(value=unmarked(found.value))

    def value_with_marks(self, site: Site, expression: Any) -> Resolved:
        found = self._value(site, self._start(site, expression))
        return found._replace(evidence=safe_steps(found.evidence, found.value))

    def referenced(self, site: Site, expression: Any) -> list[Any]:
        """Return the value of each reference in an expression, with its marks."""
        return [self._value_of(site, each).value for each in self._tracer.references(self._start(site, expression))]

    def targets(self, site: Site, expression: Any) -> Targets:
        return self._targets(site, self._start(site, expression))

    def blocks(self, block: ResourceBlock, path: str) -> set[ResourceBlock | None]:
        """Return the blocks that an argument can lead to, in any instance. None stands for any, as behind a local."""
        if path not in block.arguments:
            return {None}
        for_each = block.config.get("for_each_expression")
        return {
            block.call.by_path[reference.module].blocks.get(reference.id)
            if isinstance(reference, BlockReference)
            else None
            for body in block.arguments[path]
            for reference in self._tracer.reached(PlanExpression(block.call.path, body, for_each))
            if isinstance(reference, BlockReference) or reference.written[0] == "local"
        }

    def _start(self, site: Site, expression: Any) -> PlanExpression:
        self._steps = 0
        return PlanExpression(site.module.call.path, expression, site.for_each)

    def _references(self, expression: PlanExpression) -> list[PlanReference] | None:
        """Return an expression's references, or None after too many steps, as where modules feed each other."""
        self._steps += 1
        return self._tracer.references(expression) if self._steps < MAX_STEPS else None

    def _value(self, site: Site, expression: PlanExpression) -> Resolved:
        rest = expression.rest
        if is_constant(expression.body):
            return Resolved(follow(constant(expression.body), rest))
        references = self._references(expression) or []
        read = [self._value_of(site, reference) for reference in references]
        written = [_spelled(reference.written) for reference in references]
        if len(read) == 1 and (bare(read[0].value) is not None or not rest):
            return read[0]._replace(inferred_from=written[0])
        if len(read) == 2 and not rest:
            # A map and one of its keys: `var.regions[var.stage]`, or `lookup` of the same.
            marks = Marks()
            table, key = (marks.off(found.value) for found in read)
            if isinstance(table, dict) and isinstance(key, str) and key in table:
                entry = marks.on(table[key])
                return Resolved(entry, (*read[1].evidence, *shown(f"{written[0]}[{written[1]}]", entry)), written[0])
        inputs = ", ".join(written[:3]) or "a function"
        # One member of an object may well be made without the object's sensitive input, unless it has no other.
        are_sensitive = [isinstance(found.value, Sensitive) for found in read]
        is_sensitive = any(are_sensitive) and (not rest or all(are_sensitive))
        return Resolved(marked(self._dropped(site, f"an expression over {inputs}").value, is_sensitive))

    def _value_of(self, site: Site, reference: PlanReference) -> Resolved:
        module, traversal, name = site.module, reference.traversal, _spelled(reference.traversal)
        match reference:
            case VariableReference():
                return self._variable(module, reference)
            case OutputReference() if child := _instance(module, reference):
                found = self._value(Site(child), reference.behind[0])
                value = marked(found.value, reference.is_sensitive)
                return found._replace(value=value, evidence=(*shown(name, value), *found.evidence))
            case EachValueReference(behind=[over]) if site.key is not None and over.body:
                marks = Marks()
                items = marks.off(self._value(Site(module), over).value)
                if isinstance(items, dict) or (isinstance(items, list) and site.key in items):
                    item = items.get(site.key) if isinstance(items, dict) else site.key
                    value = marks.on(part_at(item, traversal[2:]))
                    return Resolved(value, shown(name, value))
            case BlockReference():
                instances, steps = module.instances(reference.id), traversal[reference.length :]
                key, steps = (None, steps) if None in instances or not steps else (steps[0], steps[1:])
                if key in instances and steps:
                    value = part_at(attribute_of(instances[key], str(steps[0])), steps[1:])
                    return Resolved(value, shown(name, value))
            case _ if traversal in SELECTORS and site.key is not None:
                return Resolved(site.key, shown(name, site.key))
        # An id is never part of a template, so two uses of one such local are the same value.
        is_one_id = traversal[0] == "local" and str(traversal[-1]).rpartition("_")[2] in ("id", "arn")
        return self._dropped(site, name, within(module.address, name) if is_one_id else None)

    def _variable(self, module: Module, variable: VariableReference) -> Resolved:
        traversal, name = variable.traversal, _spelled(variable.traversal)
        if module.parent and variable.behind:
            found = self._value(Site(module.parent, module.key), variable.behind[0])
        elif module.parent:
            found = Resolved(follow(variable.declaration.get("default"), traversal[2:]))
        elif traversal[1] in self._variables:
            found = Resolved(part_at(self._variables, traversal[1:]))
        else:
            found = Resolved(Unknown(f"the plan leaves out {name}, as it does an ephemeral variable", name))
        is_secret = isinstance(found.value, str) and self._is_secret(found.value)
        value = marked(found.value, is_secret or bool(variable.declaration.get("sensitive")))
        return found._replace(value=value, evidence=(*shown(within(module.address, name), value), *found.evidence))

    @staticmethod
    def _dropped(site: Site, what: str, origin: str | None = None) -> Resolved:
        return Resolved(Unknown(f"a plan does not show {what}; {site.module.call.why_no_source}", origin))

    def _targets(self, site: Site, expression: PlanExpression) -> Targets:
        if (references := self._references(expression)) is None:
            return _OPAQUE
        selected = any(reference.written in SELECTORS for reference in references)
        parts = [self._targets_of(site, each, selected) for each in references if each.written not in SELECTORS]
        if len(parts) == 1 and not expression.rest:
            return parts[0]
        resources = tuple(dict.fromkeys(resource for part in parts for resource in part.resources))
        # A part that leads to no resource is a condition or a key, which picks among the others; so does `rest`.
        picks = bool(expression.rest) or any(not part.resources for part in parts)
        exact = all(part.exact for part in parts) and not (picks and len(resources) > 1)
        return Targets(resources, exact, any(part.opaque for part in parts))

    def _targets_of(self, site: Site, reference: PlanReference, selected: bool) -> Targets:
        module = site.module
        match reference:
            case BlockReference():
                instances, steps = module.instances(reference.id), reference.written[reference.length :]
                if None in instances:
                    return Targets((instances[None],), exact=True)
                if steps:
                    return Targets((instances[steps[0]],), exact=True) if steps[0] in instances else _NOTHING
                if selected and site.key in instances:
                    return Targets((instances[site.key],), exact=True)
                return Targets(tuple(instances.values()), exact=len(instances) <= 1)
            case VariableReference(behind=[given]) if module.parent:
                found = self._targets(Site(module.parent, module.key), given)
                return found._replace(exact=False) if selected and len(found.resources) > 1 else found
            case VariableReference():
                return _NOTHING
            case OutputReference() if reference.name in reference.written[2:] and (
                child := _instance(module, reference)
            ):
                return self._targets(Site(child), reference.behind[0])
            case EachValueReference(behind=[over]) if len(sources := self._tracer.references(over)) == 1:
                return self._targets_of(Site(module, site.key), sources[0], selected=True)
        return _NOTHING if reference.written[0] in ("path", "terraform") else _OPAQUE
