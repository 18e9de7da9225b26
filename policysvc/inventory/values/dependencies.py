"""Everything that a plan's unknown values read: variables, locals, outputs, files and other resources."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cache
from numbers import Number
from typing import Any, NamedTuple

from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.model import BlockId, Module, ModuleCall, Provider, Resource
from policysvc.inventory.values.resolver import Resolver, provider_block
from policysvc.terraform.plan.address import Key
from policysvc.terraform.plan.expressions import arguments, follow, is_constant, traversals
from policysvc.terraform.plan.marks import has_mark
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.source import syntax
from policysvc.terraform.source.module_source import is_local
from policysvc.terraform.source.syntax import block_name
from policysvc.terraform.source.values import ValueSet, unmarked

_REPEATS = ("for_each", "count")
_READS_FILES = re.compile(r"\b(?:template)?file\w*\s*\(")
_NOT_VALUES = ("path", "terraform", "tofu", "self", "count", "ephemeral", "*")


class _Node(NamedTuple):
    """Something that an expression can read."""

    kind: str  # var, local, value (of one output), output, module, repeats, attribute, unknowns or provider
    owner: Module | Resource | Provider
    name: tuple[Any, ...] = ()


@dataclass(eq=False)
class ValueInputs:
    """What some unknown values are made from. It holds secrets."""

    contents: list[Any] = field(default_factory=list)  # values and expressions, as JSON
    resources: set[Resource] = field(default_factory=set)  # those whose unknown attributes are read
    without_source: set[ModuleCall] = field(default_factory=set)  # the modules on the way that have none
    # A plan shows only what an expression refers to. The rest of one may change unseen.
    hides_expression: bool = False
    # A local, a dynamic block or a file that is read cannot be seen at all.
    hides_value: bool = False

    def add(self, other: "ValueInputs") -> None:
        self.contents += other.contents
        self.resources |= other.resources
        self.without_source |= other.without_source
        self.hides_expression |= other.hides_expression
        self.hides_value |= other.hides_value


class Dependencies:
    """Traces the unknown values of a resource or a provider back to all that they read."""

    def __init__(self, plan: Plan, resolver: Resolver) -> None:
        self._variables = plan.variables
        self._resolver = resolver
        self._read = cache(self._read_node)
        self._reached = cache(self._reach)
        self._any_instance = cache(Module)

    def of(self, thing: Resource | Provider) -> tuple[ValueInputs, ValueInputs]:
        """Return how a thing's unknown values are written, and all that they read, which instances share."""
        step = self._read(_Node("unknowns" if isinstance(thing, Resource) else "provider", thing))
        return step.inputs, self._reached(frozenset(step.reads))

    def _reach(self, start: frozenset[_Node]) -> ValueInputs:
        found, pending, whole = set(start), list(start), ValueInputs()
        while pending:
            node = pending.pop()
            step = self._read(node)
            contents = [[node.kind, node.owner.address, node.name, step.inputs.contents]]
            whole.add(replace(step.inputs, contents=contents))
            pending += step.reads - found
            found |= step.reads
        return whole

    def _read_node(self, node: _Node) -> "_Step":
        step = _Step(self._resolver)
        match node:
            case _Node("unknowns", Resource() as resource):
                self._unknowns(step, resource)
            case _Node("provider", Provider() as provider):
                self._provider(step, provider)
            case _Node("attribute", Module() as module, (block_id, key, name)):
                self._attribute(step, module, block_id, key, name)
            case _Node("repeats", Module() as module, (header,)):
                _repeats(step, module, header)
            case _Node("output", Module() as module, (call, name)):
                self._outputs(step, module, call, name)
            case _Node("module", Module() as module):
                _whole_module(step, module)
            case _Node("var", Module(parent=None), (name,)):
                step.inputs.contents.append(self._variables.get(name))
            case _Node(kind, Module() as module, (name,)):
                self._named(step, module, kind, name)
        return step

    def _unknowns(self, step: "_Step", resource: Resource) -> None:
        """Read a resource's unknown arguments, and its provisioners, since a plan has none of their values."""
        block, marks = resource.block, {} if resource.leaves_state else resource.unknown_marks
        names = {name for name, mark in marks.items() if has_mark(mark)}
        site = _Site(resource.module, block.header, block.source, resource.key)
        planned = {name: block.expressions[name] for name in sorted(names & block.expressions.keys())}
        provisioners = [each.get("expressions") for each in block.config.get("provisioners") or ()]
        step.take(site, [planned, *provisioners], {*names, "provisioner", "connection"})
        tagging = cloud_named(resource.cloud).tagging(resource)
        unwritten = names - planned.keys() - {tagging and tagging.effective}
        if block.source is None and any(marks[name] is not True for name in unwritten):  # a plan drops dynamic blocks
            step.hide_value(resource.module)

    def _provider(self, step: "_Step", provider: Provider) -> None:
        """Read a provider's unknown arguments. Known ones are left out, since credentials change from run to run."""
        unknown = {
            path: expression
            for path, expression in arguments(provider.expressions)
            if not _is_known(self._resolver.provider_argument(provider, path).value)
        }
        site = _Site(provider.module, None, provider_block(provider), provider.key)
        step.take(site, [unknown], {path.partition(".")[0] for path in unknown})

    def _attribute(self, step: "_Step", module: Module, block_id: BlockId, key: Key, name: str | None) -> None:
        instances = module.instances(block_id)
        chosen = [instances[key]] if key in instances else instances.values()
        for resource in sorted(chosen, key=lambda each: each.address):
            marks = resource.change.get("after_unknown")
            mark = follow(marks, (name,)) if name else marks
            step.inputs.contents.append([resource.address, resource.values.get(name) if name else resource.values])
            if has_mark(mark):
                step.inputs.resources.add(resource)
                step.reads.add(_Node("unknowns", resource))

    def _outputs(self, step: "_Step", module: Module, call_name: str, name: str | None) -> None:
        call = module.call.children[call_name]
        instances = [each for each in module.children.get(call_name, {}).values() if each.key is not None]
        if _is_repeated(call):
            step.reads.add(_Node("repeats", module, (("module", call_name),)))
            instances.append(self._any_instance(call, module))  # a plan lists only the instances that have resources
        outputs = [name] if name else list(call.config.get("outputs") or ())
        for instance in instances or [module.child(call_name, None)]:
            step.reads |= {_Node("value", instance, (output,)) for output in outputs}

    def _named(self, step: "_Step", module: Module, kind: str, name: str) -> None:
        """Read an output's value, a local, or a module's variable. One that is known stands for all that it reads."""
        source, config = module.call.source, module.call.config
        if kind == "value":
            site = _Site(module, None, source.block("output", name) if source else None)
            step.take(site, [{"value": follow(config, ("outputs", name, "expression"))}], ["value"])
        elif source and _is_known(value := unmarked(self._resolver.named_value(module, kind, name))):
            step.inputs.contents.append(_plain(value))
        elif kind == "var" and module.parent:
            site = _Site(module.parent, ("module", module.call.name), module.call.source_call, module.key)
            step.take(site, [{name: follow(module.call.call, ("expressions", name))}], [name])
            step.inputs.contents.append(follow(config, ("variables", name)))
            step.take(_Site(module, None, source.block("variable", name) if source else None), [], ["type", "nullable"])
        elif local := source and source.local(name):
            step.take(_Site(module, None, syntax.Block("locals", (), {name: local}, (), local.location)), [], [name])
        else:
            step.hide_value(module)


class _Site(NamedTuple):
    """The block that an expression is in."""

    module: Module
    header: tuple[str, ...] | None  # of a resource or a module call, whose `for_each` gives `each.value`
    block: syntax.Block | None
    key: Key = None


class _Step:
    """What one node holds, and the nodes that it reads."""

    def __init__(self, resolver: Resolver) -> None:
        self.inputs = ValueInputs()
        self.reads: set[_Node] = set()
        self._resolver = resolver

    def take(self, site: _Site, planned: Iterable[Any], names: Collection[str]) -> None:
        """Take some arguments of a block as the plan has them and, if there is source, as they are written."""
        for body in planned:
            for path, expression in arguments(body):
                self.inputs.contents.append([path, expression])
                for traversal in traversals(expression):
                    self._refer(site, traversal)
                if site.block is None and not is_constant(expression):
                    self.inputs.hides_expression |= not self._go_without_source(site.module)
        if site.block:
            self.inputs.contents += self._written(site, site.block, names)

    def hide_value(self, module: Module) -> None:
        if self._go_without_source(module):
            self.reads.add(_Node("module", module))
        else:
            self.inputs.hides_value = True

    def _go_without_source(self, module: Module) -> bool:
        """Note a module without source. Return whether it is published, so that its version stands for its text."""
        self.inputs.without_source.add(module.call)
        calls = (each.call.call for each in module.lineage())
        published = next((call for call in calls if not is_local(str(call.get("source", "./")))), None)
        if published:
            self.inputs.contents.append([published["source"], published.get("version_constraint")])
        return published is not None

    def _written(self, site: _Site, block: syntax.Block, only: Collection[str] | None = None) -> list[Any]:
        names = sorted(name for name in block.attributes if only is None or name in only)
        nested = [each for each in block.blocks if only is None or block_name(each) in only]
        return [
            *([name, self._tree(site, block.attributes[name].expression)] for name in names),
            *([each.kind, each.labels, self._written(site, each)] for each in nested),
        ]

    def _tree(self, site: _Site, part: Any, *, is_target: bool = False) -> Any:
        """Return a syntax tree as JSON, which leaves out layout and comments. What it refers to is noted on the way."""
        if isinstance(part, tuple):
            return [self._tree(site, each) for each in part]
        if not isinstance(part, syntax.Expression):
            return repr(part)
        expression: Any = syntax.parsed(part)
        if isinstance(expression, syntax.Invalid):
            self.hide_value(site.module)
            return None
        if not is_target and (traversal := _traversal(expression)):
            self._refer(site, traversal)
        is_step = isinstance(expression, syntax.GetAttribute | syntax.Index)
        parts = [
            self._tree(site, getattr(expression, each.name), is_target=is_step and each.name == "target")
            for each in fields(expression)
        ]
        if isinstance(expression, syntax.Call) and _READS_FILES.match(f"{expression.name}("):
            parts.append(self._file(site, expression))
        return [type(expression).__name__, *parts]

    def _file(self, site: _Site, call: syntax.Call) -> Any:
        assert site.block
        asked = call if call.name in ("fileset", "fileexists") else syntax.Call("file", call.arguments[:1])
        content = self._resolver.from_source.expression(site.module, site.block, site.key, asked)
        if not _is_known(content) or (call.name == "templatefile" and _READS_FILES.search(content)):
            self.hide_value(site.module)
            return None
        return _plain(content)

    def _refer(self, site: _Site, traversal: tuple[Any, ...]) -> None:
        module = site.module
        match traversal:
            case ("var" | "local" as kind, str(name), *_):
                self.reads.add(_Node(kind, module, (name,)))
            case ("each", *rest):
                if site.header and rest[:1] != ["key"]:
                    self.reads.add(_Node("repeats", module, (site.header,)))
            case ("module", str(name), *rest):
                if call := module.call.children.get(name):
                    self.reads.add(_Node("output", module, (name, _name_at(rest, int(_is_repeated(call))))))
            case ("data", str(kind), str(label), *rest):
                self._refer_to_resource(module, ("data", kind, label), rest)
            case (str(kind), str(label), *rest) if kind not in _NOT_VALUES:
                self._refer_to_resource(module, ("managed", kind, label), rest)

    def _refer_to_resource(self, module: Module, block_id: BlockId, rest: list[Any]) -> None:
        if instances := module.instances(block_id):
            is_repeated = None not in instances
            key = rest[0] if is_repeated and rest else None
            self.reads.add(_Node("attribute", module, (block_id, key, _name_at(rest, int(is_repeated)))))


def _repeats(step: _Step, module: Module, header: tuple[str, ...]) -> None:
    if header[0] == "module":
        call = module.call.child(header[1])
        config, block = call.call, call.source_call
    else:
        resource = module.call.block(("data" if header[0] == "data" else "managed", header[1], header[2]))
        config, block = resource.config, resource.source
    step.take(_Site(module, None, block), [{name: config.get(f"{name}_expression") for name in _REPEATS}], _REPEATS)


def _whole_module(step: _Step, module: Module) -> None:
    """Read all of a module's variables, resources and calls, since what cannot be seen in it may read any."""
    step.inputs.contents.append(module.call.config)
    step.reads |= {_Node("var", module, (name,)) for name in module.call.config.get("variables") or ()}
    step.reads |= {_Node("output", module, (name, None)) for name in module.call.children}
    resources = (each for instances in module.resources.values() for each in instances.values())
    # Data that was read while planning is left out: it may differ in every plan, as the caller's identity does.
    step.inputs.resources.update(each for each in resources if each.managed or each.change.get("after_unknown"))


def _is_repeated(call: ModuleCall) -> bool:
    return any(f"{name}_expression" in call.call for name in _REPEATS)


def _name_at(steps: list[Any], position: int) -> str | None:
    return steps[position] if len(steps) > position and isinstance(steps[position], str) else None


def _traversal(expression: syntax.Expression) -> tuple[Any, ...]:
    """Return the steps of `a.b[0].c`, with None for a computed key. Empty for any other expression."""
    match syntax.parsed(expression):
        case syntax.Name(name):
            return (name,)
        case syntax.GetAttribute(target, name) if start := _traversal(target):
            return (*start, name)
        case syntax.Index(target, key) if start := _traversal(target):
            written = syntax.parsed(key)
            return (*start, written.value if isinstance(written, syntax.Literal) else None)
    return ()


def _is_known(value: Any) -> bool:
    if isinstance(value, dict | list | ValueSet):
        return all(map(_is_known, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, str | Number)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | ValueSet) else repr(value)
