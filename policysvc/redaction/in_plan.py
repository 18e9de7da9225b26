"""Finds the secrets that a plan shows by itself: by their marks, and by the names of their arguments."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from fnmatch import translate
from functools import lru_cache
from itertools import filterfalse
from typing import Any

from policysvc.providers.schema import schema_of
from policysvc.redaction.secrets import URL_PASSWORD, WHOLE_WORD_BELOW, texts_in
from policysvc.terraform.plan.expressions import arguments, constant, follow, provider_cloud, traversals
from policysvc.terraform.plan.marks import marked_values, unmarked_texts
from policysvc.terraform.plan.model import Json, Plan
from policysvc.terraform.plan.tracing import PlanExpression, ReferenceTracer, VariableReference

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|-")
# A tag called Secret says how its resource is classified.
_IN_TAGS = re.compile(r"(?:^|[._])(?:tags|labels)\.")
_NO_MARKS = dict.fromkeys(("after_unknown", "before_sensitive", "after_sensitive"))
_REMEMBERED_NAMES = 8192


class SecretNames:
    """The one list of names under which a value is secret, whether or not anything marks it."""

    def __init__(self, patterns: Iterable[str]) -> None:
        """Each pattern is a name or a dotted path, in which `*` matches any text."""
        self._pattern = re.compile("|".join(map(translate, patterns)) or "(?!)")
        self.has = lru_cache(_REMEMBERED_NAMES)(self._has)

    def _has(self, path: str) -> bool:
        """Return whether a path is a secret's. `apiKey`, `API-KEY` and `api_key` are one name."""
        spellings = (path, _WORD_BREAK.sub("_", path).lower())
        is_listed = any(self._pattern.match(each) for text in spellings for each in (text, text.rpartition(".")[2]))
        return is_listed and not _IN_TAGS.search(path)

    def members(self, path: str, value: Any) -> Iterator[tuple[str, Any]]:
        """Yield the secret parts of an argument's value at any depth, each under its dotted path without indexes."""
        if self.has(path):
            yield path, value
        if isinstance(value, dict):
            for key, item in value.items():
                yield from self.members(f"{path}.{key}", item)
        elif isinstance(value, list):
            for item in value:
                yield from self.members(path, item)


@lru_cache
def secret_names_of(provider: str, listed: tuple[str, ...]) -> SecretNames:
    """Return the paths that the provider's schema marks, and those that are listed, since many schemas mark nothing."""
    block = schema_of(provider).configuration
    marked = block.sensitive_paths() if block else ()
    # A schema may mark both halves of a header, whose name is no secret.
    return SecretNames([*listed, *(path for path in marked if not path.endswith(".name"))])


def _may_hold_secret(provider: str, path: str, names: SecretNames) -> bool:
    """Return whether the schema gives this argument of the provider's block a secret member."""
    block = schema_of(provider).configuration
    argument = block and block.find(path)
    return bool(argument and any(names.has(f"{path}.{inner}") for inner, _ in argument.descendants()))


NamesOfCloud = Callable[[str], SecretNames]


class VariableValues:
    """The values of the variables that expressions read."""

    def __init__(self, plan: Plan, *, only_if_alone: bool = False) -> None:
        """`only_if_alone` skips an expression with several references, one of which may only choose among the rest."""
        self._plan = plan
        self._root_values = plan.variables
        self._tracer = ReferenceTracer(plan)
        self._keeps: Callable[[Any], bool] = (lambda body: len(traversals(body)) == 1) if only_if_alone else bool

    def of_expression(self, path: str, expression: Any) -> Iterator[Any]:
        for variable in self._tracer.reached(PlanExpression(path, expression), VariableReference, self._keeps):
            if isinstance(variable, VariableReference):
                yield follow(variable.declaration.get("default"), variable.traversal[2:])
                yield from (follow(constant(given.body), given.rest) for given in variable.behind)
                yield None if variable.module else follow(self._root_values, variable.traversal[1:])

    def of_sensitive_variables(self) -> Iterator[Any]:
        for module in self._plan.configured_modules:
            for name, declaration in (module.config.get("variables") or {}).items():
                if declaration.get("sensitive"):
                    yield from self.of_expression(module.path, {"references": [f"var.{name}"]})


def credential_arguments(plan: Plan, names_of: NamesOfCloud) -> Iterator[tuple[Json, str, Any]]:
    """Yield each secret argument of a provider block: the configuration, the argument's path and its expression."""
    for config in plan.provider_configs.values():
        for path, expression in secret_arguments(config.get("expressions"), names_of(provider_cloud(config))):
            yield config, path, expression


def secret_arguments(body: Any, names: SecretNames) -> Iterator[tuple[str, Any]]:
    """Yield a block's secret arguments, and the secret members of its constant objects, each with its expression."""
    for path, expression in arguments(body):
        if names.has(path):
            yield path, expression
        else:
            yield from ((at, {"constant_value": value}) for at, value in names.members(path, constant(expression)))


def configured_secrets(plan: Plan, names_of: NamesOfCloud) -> Iterator[Any]:
    """Yield the values of sensitive variables and provider credentials."""
    inputs = VariableValues(plan)
    yield from inputs.of_sensitive_variables()
    for config, _, expression in credential_arguments(plan, names_of):
        yield constant(expression)
        yield from inputs.of_expression(config.get("module_address") or "", expression)


def marked_secrets(plan: Plan) -> Iterator[Any]:
    """Yield the values of sensitive attributes and outputs."""
    changes = [entry["change"] for entry in (*plan.changes, *plan.drift, *plan.deferred)]
    for change in (*changes, *(plan.document.get("output_changes") or {}).values()):
        yield from marked_values(change.get("before"), change.get("before_sensitive"))
        yield from marked_values(change.get("after"), change.get("after_sensitive"))
    for resource in plan.prior_resources:
        yield from marked_values(resource.get("values"), resource.get("sensitive_values"))
    for module in plan.configured_modules:
        for output in (module.config.get("outputs") or {}).values():
            if follow(output, ("sensitive",)):
                yield constant(output.get("expression"))


def named_secrets(plan: Plan, names_of: NamesOfCloud) -> set[str]:
    """Return what is only called a password, a token or the like, and the passwords in URLs."""
    names = names_of("*")
    named: list[Any] = []
    in_urls: set[str] = set()
    harmless: set[str] = set()  # keys, most of which recur in every resource of a type
    # Most of a plan is marks, which hold no text, and state, which says again what the changes say.
    unmarked = [entry | {"change": entry["change"] | _NO_MARKS} for entry in plan.changes]
    changes = {entry["address"]: entry["change"] for entry in unmarked}
    pending: list[Any] = [plan.document | {"resource_changes": unmarked}]
    for node in pending:
        if type(node) is str:
            if "://" in node:
                in_urls.update(URL_PASSWORD.findall(node))
        elif type(node) is dict:
            if "sensitive_values" in node and _repeats_a_change(node, changes):
                continue
            pending += filter(None, node.values())
            if harmless.issuperset(node):
                continue
            harmless.update(filterfalse(names.has, node))
            for value in map(node.get, node.keys() - harmless):
                # A variable, or an argument in the configuration, wraps its value.
                named += (constant(value), value.get("value"), value.get("default")) if type(value) is dict else [value]
        elif type(node) is list:
            pending += node
    named += _behind_secret_arguments(plan, names_of)
    return in_urls | {text for text in named if type(text) is str and len(text) >= WHOLE_WORD_BELOW}


def _repeats_a_change(resource: Json, changes: Mapping[str, Json]) -> bool:
    change, values = changes.get(str(resource.get("address"))), resource.get("values")
    is_repeated = change is not None and (values == change.get("after") or values == change.get("before"))
    return is_repeated and "identity" not in resource


def _behind_secret_arguments(plan: Plan, names_of: NamesOfCloud) -> set[str]:
    """Return what goes into arguments of which a plan may hold no value. Text that it prints elsewhere is no secret."""
    inputs, values = VariableValues(plan, only_if_alone=True), []
    for module in plan.configured_modules:
        for block in module.config.get("resources") or ():
            for _, expression in secret_arguments(block.get("expressions"), names_of("*")):
                values += [constant(expression), *inputs.of_expression(module.path, expression)]
    # A plan does not say which member of an object a variable goes to.
    inputs = VariableValues(plan)
    for config in plan.provider_configs.values():
        cloud = provider_cloud(config)
        for path, expression in arguments(config.get("expressions")):
            if traversals(expression) and _may_hold_secret(cloud, path, names_of(cloud)):
                values += inputs.of_expression(config.get("module_address") or "", expression)
    found = set(texts_in(values))
    for entry in plan.changes if found else ():
        found.difference_update(unmarked_texts(entry["change"].get("after"), entry["change"].get("after_sensitive")))
    return found
