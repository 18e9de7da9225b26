"""Reads OPA's traces: where a rule's body stopped, and with what values."""

import json
from dataclasses import dataclass
from typing import Any

from policysvc.terraform.plan.model import Json

UNDEFINED = object()
_OPERATORS = {"eq": "==", "equal": "==", "neq": "!=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_OPERATORS |= {"internal.member_2": "in"}


class RegoSet(list[Any]):
    """A Rego set, kept as a list because its members may be objects."""


@dataclass(frozen=True)
class Stop:
    """An expression that was false or undefined."""

    file: str
    line: int
    function: str  # an operator as it is written, a function's name, or "" for a lone term
    negated: bool
    operands: tuple[Any, ...]
    starts_with_literal: bool
    addresses: frozenset[str]  # of the resources and providers that the body's variables held

    @property
    def is_known(self) -> bool:
        return bool(self.operands) and not any(operand is UNDEFINED for operand in self.operands)

    @property
    def cause(self) -> str:
        """The expression with its values put in, as in `because "eu-west-1" in ["us-east-1"] is false`."""
        texts = [as_rego(operand) for operand in self.operands]
        if self.function in _OPERATORS.values():
            text = f" {self.function} ".join(texts)
        elif self.function:
            text = f"{self.function}({', '.join(texts)})"
        else:
            return f"because the value is {texts[0]}"
        return f"because {text}" if self.negated else f"because {text} is false"


def furthest_stop(events: list[Json], query: int) -> Stop | None:
    """Return where a body stopped.

    A body backtracks, so it may fail many times. The failure that got furthest is the reason.
    """
    failures = [event for event in events if event["QueryID"] == query and event["Op"] == "Fail"]
    if not failures:
        return None
    event = max(failures, key=lambda event: event["Node"].get("index", 0))
    bindings = {local["name"]: local for local in event["Locals"] or ()}
    terms = event["Node"].get("terms")
    if isinstance(terms, list):
        name = ".".join(str(step["value"]) for step in terms[0]["value"])
        function, terms = _OPERATORS.get(name, name.rpartition(".")[2] if name.startswith("data.") else name), terms[1:]
    else:
        function, terms = "", [terms] if "type" in terms else []
    held = (_value(local, bindings) for local in bindings.values() if local["type"] == "object")
    return Stop(
        event["Location"]["file"],
        event["Location"]["row"],
        function,
        negated=bool(event["Node"].get("negated")),
        operands=tuple(_value(term, bindings) for term in terms),
        starts_with_literal=bool(terms) and terms[0]["type"] not in ("var", "ref"),
        addresses=frozenset(str(each.get("address")) for each in held if isinstance(each, dict)),
    )


def as_rego(value: Any) -> str:
    if isinstance(value, RegoSet):
        return f"{{{', '.join(map(as_rego, value))}}}" if value else "set()"
    if isinstance(value, list):
        return f"[{', '.join(map(as_rego, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{as_rego(key)}: {as_rego(item)}' for key, item in value.items())}}}"
    return json.dumps(value, ensure_ascii=False)


def _value(term: Json, bindings: dict[str, Json]) -> Any:
    kind, content = term["type"], term.get("value", "")
    if kind == "var":
        bound = bindings.get(content)
        return _value(bound, {name: each for name, each in bindings.items() if name != content}) if bound else UNDEFINED
    if kind == "null":
        return None
    if kind in ("string", "number", "boolean"):
        return content
    if kind not in ("ref", "array", "set", "object"):
        return UNDEFINED
    terms = [term for pair in content for term in pair] if kind == "object" else content
    items = [_value(term, bindings) for term in terms]
    if any(item is UNDEFINED for item in items):
        return UNDEFINED
    if kind == "object":
        keys = (key if isinstance(key, str) else as_rego(key) for key in items[::2])
        return dict(zip(keys, items[1::2], strict=True))
    if kind == "ref":
        return _follow(items[0], items[1:])
    return RegoSet(items) if kind == "set" else items


def _follow(value: Any, steps: list[Any]) -> Any:
    for step in steps:
        try:
            value = value[step] if type(value) in (dict, list) else UNDEFINED
        except (LookupError, TypeError):
            return UNDEFINED
    return value
