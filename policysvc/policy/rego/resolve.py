"""Turns OPA's JSON syntax trees into ours, resolving names as OPA's compiler does."""

from collections import defaultdict
from collections.abc import Collection as Trees
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, takewhile
from typing import Any

from policysvc.model.errors import PolicyError
from policysvc.model.location import Location
from policysvc.policy.rego import syntax
from policysvc.policy.rego.reads import Name
from policysvc.policy.rego.syntax import Collection, Scalar, Term

Node = dict[str, Any]
Names = Mapping[str, syntax.Term]


def resolve(trees: Mapping[str, Node]) -> list[syntax.RegoModule]:
    """Convert a set's trees.

    `trees` holds all the modules of one set by file name: a rule is visible in its whole package.
    """
    rule_names: dict[Name, set[str]] = defaultdict(set)
    for tree in trees.values():
        rule_names[package_of(tree)] |= {rule["head"]["ref"][0]["value"] for rule in tree.get("rules", ())}
    return [_Resolver(file, trees, rule_names[package_of(tree)]).module() for file, tree in trees.items()]


class _Resolver:
    def __init__(self, file: str, trees: Mapping[str, Node], rule_names: Iterable[str]) -> None:
        self._file, self._trees, self._tree = file, trees, trees[file]
        self._package = package_of(self._tree)
        self._scopes = count(1)
        self._rule: Node = {}
        self._place = Location(file, self._tree["package"]["location"]["row"])
        self._globals: dict[str, syntax.Term] = {"data": syntax.DATA, "input": syntax.INPUT}
        self._globals |= {name: syntax.data_ref((*self._package, name), self._place) for name in rule_names}
        for node in self._tree.get("imports", ()):
            root, *path = (term["value"] for term in node["path"]["value"])
            if root in ("data", "input"):
                target = syntax.Ref(syntax.Root(root), tuple(map(syntax.Scalar, path)), self._at(node))
                self._globals[node.get("alias") or [root, *path][-1]] = target

    def module(self) -> syntax.RegoModule:
        annotations = [each for each in self._tree.get("annotations", ()) if each["scope"] == "package"]
        rules = tuple(map(self._read_rule, self._tree.get("rules", ())))
        return syntax.RegoModule(self._package, annotations[0] if annotations else {}, rules, self._place)

    def _read_rule(self, rule: Node) -> syntax.RuleDefinition:
        self._rule, head = rule, rule["head"]
        branches = []
        path: tuple[syntax.Term, ...] = ()
        node: Node | None = rule
        while node:
            arguments = node["head"].get("args", ())
            names = self._scope(self._globals, node["body"], arguments)
            if node is rule:
                path = (
                    *map(syntax.Scalar, (*self._package, head["ref"][0]["value"])),
                    *self._terms(head["ref"][1:], names),
                )
            value = self._term(node["head"].get("value") or node["head"]["key"], names)
            branches.append(
                syntax.Branch(self._terms(arguments, names), value, self._body(node["body"], names), self._at(node))
            )
            node = node.get("else")
        is_set, is_default = "value" not in head, bool(rule.get("default"))
        return syntax.RuleDefinition(self._package, path, is_set, is_default, tuple(branches), own_annotations(rule))

    def _scope(self, outer: Names, body: list[Node], patterns: Iterable[Node] = ()) -> Names:
        """Return the names that a body sees. A declaration hides a rule or an import in the whole of its body."""
        scope = next(self._scopes)
        declared = (name for pattern in (*patterns, *_declarations(body)) for name in _variables(pattern))
        return {**outer, **{name: syntax.Var(name, scope) for name in declared}}

    def _body(self, body: list[Node], names: Names) -> syntax.Body:
        return tuple(self._expression(node, names) for node in body)

    def _expression(self, node: Node, names: Names) -> syntax.Expr:
        replacements = tuple(
            (self._term(each["target"], names), self._term(each["value"], names)) for each in node.get("with", ())
        )
        return syntax.Expr(self._statement(node["terms"], names), "negated" in node, replacements, self._at(node))

    def _statement(
        self, terms: Node | list[Node], names: Names
    ) -> syntax.Term | syntax.Some | syntax.Every | syntax.Not:
        if isinstance(terms, list):
            return self._call(terms, names)
        if "symbols" in terms:
            if terms["symbols"][0]["type"] != "call":
                return syntax.Some(self._terms(terms["symbols"], names), None)
            *patterns, domain = self._terms(terms["symbols"][0]["value"][1:], names)
            return syntax.Some(tuple(patterns), domain)
        if "domain" in terms:
            variables = [node for node in (terms.get("key"), terms["value"]) if node]
            inner = self._scope(names, terms["body"], variables)
            domain = self._term(terms["domain"], names)
            return syntax.Every(self._terms(variables, inner), domain, self._body(terms["body"], inner))
        if terms.get("type") == "not":
            return syntax.Not(self._body(terms["body"], self._scope(names, terms["body"])))
        return self._term(terms, names)

    def _terms(self, nodes: Iterable[Node], names: Names) -> tuple[syntax.Term, ...]:
        return tuple(self._term(node, names) for node in nodes)

    def _term(self, node: Node, names: Names) -> syntax.Term:
        kind, value = node.get("type", ""), node.get("value", {})
        match kind:
            case "null":
                return syntax.Scalar(None)
            case "boolean" | "number" | "string":
                return syntax.Scalar(value)
            case "var":
                return self._extended(names.get(value, syntax.Var(value, 0)), (), node)
            case "ref":
                return self._extended(self._term(value[0], names), self._terms(value[1:], names), node)
            case "call":
                return self._call(value, names)
            case "array" | "set":
                return syntax.Collection(kind, tuple((item,) for item in self._terms(value, names)))
            case "object":
                return syntax.Collection(kind, tuple(self._terms(pair, names) for pair in value))
            case "arraycomprehension" | "setcomprehension" | "objectcomprehension":
                inner = self._scope(names, value["body"])
                item = self._terms((value[part] for part in ("term", "key", "value") if part in value), inner)
                return syntax.Comprehension(kind.removesuffix("comprehension"), item, self._body(value["body"], inner))
            case "templatestring":
                return syntax.TemplateString(tuple(self._template_part(part, names) for part in value["parts"] or ()))
        raise PolicyError(f"{self._at(node)}: policysvc does not know this Rego syntax. Upgrade policysvc.")

    def _template_part(self, part: Node, names: Names) -> syntax.Expr:
        return self._expression(part if "terms" in part else {"terms": part}, names)

    def _extended(self, head: syntax.Term, path: tuple[syntax.Term, ...], node: Node) -> syntax.Term:
        if isinstance(head, syntax.Ref):
            return syntax.Ref(head.head, head.path + path, self._at(node))
        return syntax.Ref(head, path, self._at(node)) if path or isinstance(head, syntax.Root) else head

    def _call(self, nodes: list[Node], names: Names) -> syntax.Term:
        function = self._term(nodes[0], names)
        if not (isinstance(function, syntax.Ref) and isinstance(function.head, syntax.Root)):
            function = syntax.Builtin(_dotted(nodes[0]))
            if function.name == "print":  # a sidecar would write the plan's values to its log
                return syntax.Scalar(True)
            # Linking moves every rule, so OPA could no longer answer these.
            if function.name in ("rego.metadata.rule", "rego.metadata.chain"):
                is_chain = function.name.endswith("chain")
                constant = literal(self._chain() if is_chain else own_annotations(self._rule))
                return (
                    syntax.FunctionCall(syntax.Builtin("eq"), (self._term(nodes[1], names), constant))
                    if nodes[1:]
                    else constant
                )
        return syntax.FunctionCall(function, self._terms(nodes[1:], names))

    def _chain(self) -> list[Node]:
        return chain_of(self._rule, self._package, self._trees.values())

    def _at(self, node: Node) -> Location:
        return Location(self._file, node["location"]["row"]) if "location" in node else self._place


def _dotted(node: Node) -> str:
    return ".".join(str(part["value"]) for part in (node["value"] if node["type"] == "ref" else [node]))


def _declarations(body: list[Node]) -> Iterator[Node]:
    for expression in body:
        terms = expression["terms"]
        if isinstance(terms, list):
            if _dotted(terms[0]) == "assign":
                yield terms[1]
            continue
        for symbol in terms.get("symbols", ()):
            yield from symbol["value"][1:-1] if symbol["type"] == "call" else [symbol]


def _variables(pattern: Node) -> Iterator[str]:
    kind, value = pattern["type"], pattern["value"]
    if kind == "var":
        yield value
    elif kind == "ref" and len(value) == 1:  # v0 lets a variable be called input or data
        yield from _variables(value[0])
    elif kind in ("array", "object"):
        for item in value:
            yield from _variables(item[1] if kind == "object" else item)


def package_of(tree: Node) -> Name:
    return tuple(term["value"] for term in tree["package"]["path"][1:])


def own_annotations(rule: Node) -> Node:
    """Return the nearest annotations of the rule itself."""
    found = _in_scope(rule, "rule") or _in_scope(rule, "document")
    return found[-1] if found else {}


def chain_of(rule: Node, package: Name, trees: Trees[Node]) -> list[Node]:
    """List the annotations from the rule outwards. The first link is always the rule, with or without annotations."""
    name = _name(rule)
    path = [*package, *name]
    own = [{"annotations": each, "path": path} for each in reversed(_in_scope(rule, "rule"))]
    siblings = [each for tree in trees if package_of(tree) == package for each in tree.get("rules", ())]
    documents = [each for sibling in siblings if _name(sibling) == name for each in _in_scope(sibling, "document")]
    chain = (own or [{"path": path}]) + [{"annotations": each, "path": path} for each in documents[:1]]
    for scope, outer in [("package", package), *(("subpackages", package[:n]) for n in range(len(package), 0, -1))]:
        found = [each for tree in trees if package_of(tree) == outer for each in _in_scope(tree, scope)]
        chain += [{"annotations": each, "path": list(outer)} for each in found]
    return chain


def literal(value: Any) -> Term:
    if isinstance(value, dict):
        return Collection("object", tuple((Scalar(key), literal(item)) for key, item in value.items()))
    if isinstance(value, list):
        return Collection("array", tuple((literal(item),) for item in value))
    return Scalar(value)


def _name(rule: Node) -> list[Any]:
    first, *rest = rule["head"]["ref"]
    return [term["value"] for term in (first, *takewhile(lambda term: term["type"] == "string", rest))]


def _in_scope(owner: Node, scope: str) -> list[Node]:
    return [
        {key: value for key, value in each.items() if key != "location"}
        for each in owner.get("annotations", ())
        if each["scope"] == scope
    ]
