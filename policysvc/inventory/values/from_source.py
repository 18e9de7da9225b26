"""Evaluates source against a plan: gives the evaluator its variables, locals, modules, resources and workspace."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from policysvc.inventory.model import BlockId, Computed, Module, Resolved, Resource
from policysvc.inventory.values.from_plan import (
    IsSecret,
    PlanReader,
    Site,
    attribute_of,
    part_at,
    safe_steps,
    shown,
    with_secrets_marked,
)
from policysvc.terraform.plan.address import Key, within
from policysvc.terraform.plan.expressions import follow, traversals
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.source.budget import Budget, OverBudget
from policysvc.terraform.source.evaluate import convert, evaluate
from policysvc.terraform.source.memo import Memo
from policysvc.terraform.source.syntax import Attribute, Block, Disputed, block_name, parsed
from policysvc.terraform.source.values import (
    EvaluationError,
    LazyObject,
    Marks,
    Sensitive,
    Unknown,
    ValueSet,
    awaited,
    bare,
    marked,
    sensitive_parts,
    unmarked,
)

MAX_EVIDENCE_STEPS = 8
MAX_INSTANCES = 10_000
_Bindings = dict[str, Any]  # what a block adds to its module's scope: `each`, `count`, a dynamic block's iterator

MAX_COMPARED_ARGUMENTS = 300
# Evaluates a resource's argument from source.
_ReadArgument = Callable[[Resource, str], Any]


class _Lazy(LazyObject):
    """An object whose members come from a function."""

    def __init__(self, get: Callable[[str], Any], keys: Callable[[], Iterable[str]] | None = None) -> None:
        self._get = get
        self._keys = keys

    def get(self, name: str) -> Any:
        return self._get(name)

    def keys(self) -> list[str]:
        if self._keys is None:
            raise EvaluationError("this is not a value by itself")
        return sorted(self._keys())


class SourceReader:
    """Evaluates the arguments of blocks in source, and keeps the evidence and the secrets that it meets."""

    def __init__(self, plan: Plan, plan_reader: PlanReader, is_secret: IsSecret, workspace: str | None = None) -> None:
        self._plan = plan
        self._supposed_workspace = workspace
        self._workspace: str | Unknown | None = None  # once it has been compared with the plan
        self.computed_secrets: list[Any] = []  # the sensitive values that have been evaluated so far
        self._is_secret = is_secret
        self._variables = plan.variables
        self._partial = plan.complete is False
        self._plan_reader = plan_reader
        self._remembered: dict[Hashable, tuple[Any, tuple[str, ...]]] = {}
        self._trail: list[str] = []
        self._memo = Memo(Budget.steps_of_data)
        self._budget = Budget()
        self._arguments: dict[Hashable, tuple[Resolved, Block]] = {}  # the block is held for its id's sake

    def values(self, module: Module, block: Block, key: Key, path: str) -> Resolved:
        found = self.values_with_marks(module, block, key, path)
        return found._replace(value=unmarked(found.value))

    def values_with_marks(self, module: Module, block: Block, key: Key, path: str) -> Resolved:
        """Return the list of values that a block's instance gives an argument, through nested and dynamic blocks."""
        asked = (module, id(block), key, path)
        if asked not in self._arguments:
            self._start()
            values = self._in_block(module, block, self._instance_names(module, block, key), path.split("."))
            self.computed_secrets += sensitive_parts(values)
            self._arguments[asked] = Resolved(values, self._steps(values[-1] if values else None)), block
        return self._arguments[asked][0]

    def whole_argument(self, module: Module, block: Block, key: Key, name: str) -> Any:
        """Return an argument with its marks, or None if it is not set. Nested blocks are a list of objects."""
        self._start()
        try:
            value = self._whole(module, block, self._instance_names(module, block, key), name)
        except OverBudget:
            return Unknown("there are too many blocks to evaluate; fewer would settle it")
        self.computed_secrets += sensitive_parts(value)
        return value

    def expression(self, module: Module, block: Block, key: Key, expression: Any) -> Any:
        self._start()
        return unmarked(self._evaluate(module, expression, self._instance_names(module, block, key)))

    def named_value(self, module: Module, root: str, name: str) -> Any:
        """Return a variable or a local, with its marks."""
        self._start()
        return self._root(module, root).get(name)

    def _start(self) -> None:
        self._trail, self._budget = [], Budget(memo=self._memo)

    def _steps(self, value: Any) -> tuple[str, ...]:
        return safe_steps(dict.fromkeys(self._trail), value)[:MAX_EVIDENCE_STEPS]

    def _in_block(self, module: Module, block: Block, names: _Bindings, path: list[str]) -> list[Any]:
        if attribute := block.attributes.get(path[0]):
            found = [self._evaluate(module, attribute.expression, names)]
            for step in path[1:]:
                found = [part_at(item, (step,)) for value in found for item in _items(value)]
            return found
        found = []
        for nested in self._nested(module, block, names, path[0]) if len(path) > 1 else ():
            found += self._in_block(module, nested[0], nested[1], path[1:]) if isinstance(nested, tuple) else [nested]
        return found

    def _whole(self, module: Module, block: Block, names: _Bindings, name: str) -> Any:
        if attribute := block.attributes.get(name):
            return self._evaluate(module, attribute.expression, names)
        bodies = []
        for nested in self._nested(module, block, names, name):
            if not isinstance(nested, tuple):
                return nested
            self._budget.spend()
            body, inner = nested
            members = dict.fromkeys([*body.attributes, *map(block_name, body.blocks)])
            bodies.append({member: self._whole(module, body, inner, member) for member in members})
        return bodies or None

    def _nested(self, module: Module, block: Block, names: _Bindings, name: str) -> Iterator[Any]:
        """Yield each nested block of a kind with the names it sees, or an unknown if their number is not known."""
        for nested in (each for each in block.blocks if block_name(each) == name):
            if nested.kind != "dynamic":
                yield nested, names
                continue
            for_each, iterator = nested.attributes.get("for_each"), nested.attributes.get("iterator")
            marks = Marks()
            items = _by_key(marks.off(self._evaluate(module, for_each.expression, names)) if for_each else None)
            if isinstance(items, Unknown):
                yield marks.on(Unknown(items.reason, made_from=awaited(items)))
                continue
            for key, item in items.items():
                inner = {**names, iterator.text.strip() if iterator else name: marks.on({"key": key, "value": item})}
                yield from ((content, inner) for content in nested.blocks)

    def _evaluate(self, module: Module, expression: Any, names: _Bindings) -> Any:
        files = module.call.source.data_files if module.call.source else None
        return evaluate(
            expression, lambda root: names[root] if root in names else self._root(module, root), self._budget, files
        )

    def _instance_names(self, module: Module, block: Block, key: Key) -> _Bindings:
        if key is None:
            return {}
        if isinstance(key, int):
            return {"count": {"index": key}}

        def each(name: str) -> Any:
            value: Any = key
            if name == "value":
                marks = Marks()
                items = marks.off(self._for_each(module, block))
                absent = Unknown("the source's for_each lacks this instance; check that it is this plan's source")
                value = marks.on(Unknown(items.reason) if isinstance(items, Unknown) else items.get(key, absent))
            self._trail += shown(f"each.{name}", value)
            return value

        return {"each": _Lazy(each, lambda: ("key", "value"))}

    def _for_each(self, module: Module, block: Block) -> Any:
        def instances() -> Any:
            attribute, marks = block.attributes.get("for_each"), Marks()
            return marks.on(_by_key(marks.off(self._evaluate(module, attribute.expression, {})) if attribute else None))

        return self._once((module, block.kind, *block.labels, block.location), "for_each", instances)

    def _once(self, key: Hashable, name: str, compute: Callable[[], Any]) -> Any:
        """Evaluate each named value once, with its evidence. One that is reached from itself is unknown."""
        if key not in self._remembered:
            self._remembered[key] = (Unknown(f"{name} refers to itself"), ())
            outer, self._trail = self._trail, []
            try:
                value = compute()
                self._remembered[key] = (value, self._steps(value))
                if isinstance(value, Sensitive):
                    self.computed_secrets.append(unmarked(value))
            finally:
                self._trail = outer
        value, trail = self._remembered[key]
        self._trail += trail
        return value

    def _root(self, module: Module, root: str) -> Any:
        named = {"var": self._variable, "local": self._local, "module": self._module_call}.get(root)
        if named:
            return _Lazy(lambda name: self._once((module, root, name), f"{root}.{name}", partial(named, module, name)))
        if root == "data":
            return _Lazy(lambda kind: _Lazy(lambda label: self._resources(module, ("data", kind, label))))
        if root in ("path", "terraform", "tofu", "self", "ephemeral", "each", "count"):
            return _Lazy(partial(self._surroundings, module, root))
        return _Lazy(lambda label: self._resources(module, ("managed", root, label)))

    def _surroundings(self, module: Module, root: str, name: str) -> Any:
        match root, name:
            case "path", "root":
                return "."
            case "path", "module" if module.call.source:
                return module.call.source.path
            case "terraform" | "tofu", "workspace":
                self._workspace = self._workspace or self._checked_workspace(module.lineage()[-1])
                self._trail += shown("terraform.workspace", self._workspace)
                return self._workspace
        origin = f"{root}.{name}" if root in ("path", "terraform", "tofu") else None
        if root in ("each", "count"):
            return Unknown(
                f"the plan does not say which instance {root}.{name} is of; a block for each would settle it"
            )
        return Unknown(f"no plan holds {root}.{name}; a literal or a variable in its place would settle it", origin)

    def _checked_workspace(self, root: Module) -> str | Unknown:
        def reading(workspace: str | Unknown) -> Callable[[Resource, str], Any]:
            reader = SourceReader(self._plan, self._plan_reader, self._is_secret)
            reader._workspace = workspace
            return reader._argument

        reason = "terraform.workspace is not known; TF_WORKSPACE or .terraform/environment would settle it"
        unknown = Unknown(reason, "terraform.workspace")
        if not self._supposed_workspace:
            return unknown
        if argument := _workspace_contradiction(root, reading(self._supposed_workspace), reading(unknown)):
            reason = f"{argument} shows that the plan was not made in the workspace {self._supposed_workspace}"
            return Unknown(f"{reason}; a variable in place of terraform.workspace would settle it", unknown.origin)
        return self._supposed_workspace

    def _argument(self, resource: Resource, name: str) -> Any:
        block = resource.block.source
        found = self.values(resource.module, block, resource.key, name).value if block else None
        return found[-1] if found else None

    def _variable(self, module: Module, name: str) -> Any:
        full_name = within(module.address, f"var.{name}")
        source, call = module.call.source, module.call.source_call
        declaration = source.block("variable", name) if source else None
        attributes = declaration.attributes if declaration else {}
        place = len(self._trail)
        if module.parent is None:
            value = self._variables.get(name, Unknown(f"the plan leaves out {full_name}", full_name))
        elif call is None:
            value = Unknown(module.call.why_no_source)
        elif given := call.attributes.get(name):
            value = self._evaluate(
                module.parent, given.expression, self._instance_names(module.parent, call, module.key)
            )
        else:
            value = None
        passed = module.parent is None or (call is not None and name in call.attributes)
        if bare(value) is None and (not passed or self._is_false(module, attributes.get("nullable"))):
            default = attributes.get("default")
            value = self._evaluate(module, default.expression, {}) if default else Unknown(module.call.why_no_source)
        if module.parent is None or isinstance(value, str):
            value = with_secrets_marked(value, self._is_secret)
        if "type" in attributes:
            value = convert(value, attributes["type"].expression)
        for setting in ("type", "nullable"):
            if setting in attributes and isinstance(written := parsed(attributes[setting].expression), Disputed):
                value = marked(Unknown(written.reason), bool(sensitive_parts(value)))
        value = marked(value, bool(follow(module.call.config, ("variables", name, "sensitive"))))
        self._trail[place:place] = shown(full_name, value)
        return value

    def _is_false(self, module: Module, attribute: Attribute | None) -> bool:
        return attribute is not None and self._evaluate(module, attribute.expression, {}) is False

    def _local(self, module: Module, name: str) -> Any:
        source, full_name = module.call.source, within(module.address, f"local.{name}")
        attribute = source.local(name) if source else None
        if attribute is None:
            doubt = source.why_unread("locals") if source else None
            return Unknown(f"local.{name} was not found: {doubt or module.call.why_no_source}", full_name)
        self._trail.append(f"local.{name} is set at {attribute.location}")
        marks = Marks()
        value = marks.off(self._evaluate(module, attribute.expression, {}))
        if isinstance(value, Unknown) and not value.origin:
            value = Unknown(
                value.reason, full_name, is_filled=value.is_filled, is_text=value.is_text, parts=value.parts
            )
        return marks.on(value)

    def _module_call(self, module: Module, name: str) -> Any:
        call = module.call.child(name).source_call
        if call is None:
            return Unknown(f"the call of module.{name} was not found: {module.call.why_no_source}")
        if "for_each" in call.attributes:
            items = bare(self._for_each(module, call))
            if isinstance(items, Unknown):
                return Unknown(items.reason)
            return {key: self._outputs(module.child(name, key)) for key in items}
        if "count" in call.attributes:
            count = bare(self._evaluate(module, call.attributes["count"].expression, {}))
            if not isinstance(count, int) or count > MAX_INSTANCES:
                return Unknown(f"the count of module.{name} is not known")
            return [self._outputs(module.child(name, index)) for index in range(count)]
        return self._outputs(module.child(name, None))

    def _outputs(self, module: Module) -> LazyObject:
        declared = module.call.config.get("outputs") or {}

        def output(name: str) -> Any:
            return marked(value_of(name), bool(follow(declared, (name, "sensitive"))))

        def value_of(name: str) -> Any:
            full_name = f"{module.address}.{name}"
            block = module.call.source.block("output", name) if module.call.source else None
            if block and "value" in block.attributes:
                return self._evaluate(module, block.attributes["value"].expression, {})
            # A module that is absent from the source is still in the plan.
            expression = follow(declared, (name, "expression"))
            found = self._plan_reader.value_with_marks(Site(module), expression)
            if found.inferred_from is None and not isinstance(bare(found.value), Unknown):
                return found.value
            targets = self._plan_reader.targets(Site(module), expression)
            reason = f"{full_name} is not known: {module.call.why_no_source}"
            only = targets.resources[0] if targets.exact and len(targets.resources) == 1 else None
            return marked(Computed(reason, full_name, only), isinstance(found.value, Sensitive))

        return _Lazy(lambda name: self._once((module, "output", name), name, partial(output, name)), lambda: declared)

    def _resources(self, module: Module, block_id: BlockId) -> Any:
        return self._once((module, block_id), ".".join(block_id[1:]), partial(self._instances, module, block_id))

    def _instances(self, module: Module, block_id: BlockId) -> Any:
        instances = module.instances(block_id)
        if None in instances:
            return self._attributes(instances[None])
        block = None if instances else module.call.block(block_id).source
        # A targeted plan may lack some instances, and state those of a data source that was never read.
        if not self._partial:
            if all(isinstance(key, str) for key in instances) and (
                instances or (block and "for_each" in block.attributes)
            ):
                return {key: self._attributes(resource) for key, resource in instances.items()}
            if set(instances) == set(range(len(instances))) and (instances or (block and "count" in block.attributes)):
                return [self._attributes(instances[index]) for index in range(len(instances))]
        return Unknown(f"the plan does not hold all of {'.'.join(block_id[1:])}")

    def _attributes(self, resource: Resource) -> LazyObject:
        def attribute(name: str) -> Any:
            if name not in resource.values and not resource.is_unknown(name) and resource.action != "read":
                raise EvaluationError(f"{resource.address} has no attribute {name}")
            value = attribute_of(resource, name)
            if name in ("region", "location", "zone", "account_id") or resource.type == "aws_region":
                self._trail += shown(f"{resource.address}.{name}", value)
            return value

        return _Lazy(attribute, resource.attribute_names)


def _items(value: Any) -> list[Any]:
    marks = Marks()
    value = marks.off(value)
    return list(map(marks.on, value if isinstance(value, list) else [value]))


def _by_key(collection: Any) -> "dict[Any, Any] | Unknown":
    """Return the instances that a `for_each` makes."""
    if isinstance(collection, dict | Unknown):
        return collection
    if isinstance(collection, LazyObject):
        return {key: collection.get(key) for key in collection.keys()}  # noqa: SIM118
    if isinstance(collection, ValueSet) and all(isinstance(item, str) for item in collection):
        return {item: item for item in collection}
    if isinstance(collection, list | ValueSet):
        return dict(enumerate(collection))
    return Unknown("for_each is not a collection")


def _workspace_contradiction(root: Module, supposing: _ReadArgument, not_supposing: _ReadArgument) -> str | None:
    """Return an argument that depends on the workspace, and whose planned value is not what the supposed one gives."""
    for resource, argument in islice(_planned_arguments(root), MAX_COMPARED_ARGUMENTS):
        planned, supposed = resource.values[argument], supposing(resource, argument)
        if _differs(planned, supposed) and not _differs(planned, not_supposing(resource, argument)):
            return f"{resource.address}.{argument}"
    return None


def _planned_arguments(root: Module) -> Iterator[tuple[Resource, str]]:
    """Yield the arguments that have references and a planned value. One instance speaks for its block."""
    modules = [root]
    for module in modules:
        modules += [child for instances in module.children.values() for child in islice(instances.values(), 1)]
        for instances in module.resources.values():
            resource = next(iter(instances.values()))
            for argument, expression in resource.block.expressions.items():
                if traversals(expression) and isinstance(resource.values.get(argument), str | dict):
                    yield resource, argument


def _differs(planned: Any, evaluated: Any) -> bool:
    if isinstance(planned, dict) and isinstance(evaluated, dict):
        return any(_differs(planned.get(key), item) for key, item in evaluated.items())
    # Providers tidy what they are given: they reorder JSON, change case, and turn names into paths.
    if not isinstance(planned, str) or not isinstance(evaluated, str) or planned.startswith(("{", "[")):
        return False
    return _letters(evaluated) not in (_letters(planned), _letters(planned.rpartition("/")[2]))


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text).lower()
