"""Sensitivity follows values through evaluation."""

import re

import pytest

from policysvc.model.limits import Limits
from policysvc.terraform.source.budget import Budget
from policysvc.terraform.source.evaluate import convert, evaluate
from policysvc.terraform.source.tree import Source
from policysvc.terraform.source.values import (
    EvaluationError,
    LazyObject,
    Sensitive,
    Unknown,
    ValueSet,
    first_unknown,
    identity,
    marked,
    unmarked,
)
from tests.terraform.source.generated import expressions

TEXTS = [text for text in expressions(7, 2500) if "var." in text and "nonsensitive" not in text]


def variables(text, number, flag, mark=marked):
    """The variables of the generated expressions: some are sensitive as a whole, and some in one member."""
    site = {"name": mark(text), "port": 80, "zones": ["x", mark(text)], "extra": {"tier": "web"}}
    return {
        "region": mark(text),
        "size": mark(number),
        "enabled": mark(flag),
        "zones": ["b", mark(text), "7"],
        "teams": mark(ValueSet(("api", text))),
        "tags": {"a": "x", "env": mark(text), "n": "1.5"},
        "sites": [site, site | {"name": "2", "zones": mark([text] * number)}],
    }


def parsed(folder, texts):
    lines = "".join(f"e{place} = {text}\n" for place, text in enumerate(texts))
    (folder / "main.tf").write_text(f"locals {{\n{lines}}}\n", encoding="utf-8")
    root = Source.from_directory(folder, Limits()).root
    return [root.local(f"e{place}").expression for place in range(len(texts))]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    generated = parsed(tmp_path_factory.mktemp("marks"), TEXTS)
    return lambda given: [evaluate(expression, {"var": given}.get, Budget()) for expression in generated]


def visible(value):
    if isinstance(value, Sensitive):
        return "hidden"
    if isinstance(value, dict):
        return {key: visible(item) for key, item in value.items()}
    return [visible(item) for item in value] if isinstance(value, list) else value


def test_marks_change_no_value(results):
    with_marks = results(variables("eu-west-1", 3, True))
    plain = results(variables("eu-west-1", 3, True, mark=lambda value: value))
    rows = zip(TEXTS, map(unmarked, with_marks), plain, strict=True)
    assert [text for text, ours, wanted in rows if ours != wanted and identity(ours) != identity(wanted)] == []


def test_what_is_not_marked_does_not_depend_on_a_secret(results):
    rows = zip(TEXTS, results(variables("eu-west-1", 3, True)), results(variables("canary", 2, False)), strict=True)
    # As in Terraform, whether an expression fails is not hidden.
    rows = [row for row in rows if not re.search(r"\b(try|can)\(", row[0]) and not first_unknown(list(row[1:]))]
    assert sum(unmarked(one) != unmarked(other) for _, one, other in rows) > 200
    shown = [(text, visible(one), visible(other)) for text, one, other in rows]
    assert [row for row in shown if row[1] != row[2] and "hidden" not in row[1:]] == []
    assert [row for row in shown if "canary" in repr(row[2]).lower()] == []


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ('merge({ a = "x" }, { b = s })', {"a": "x", "b": "hidden"}),
        ('lookup({ a = "x", b = s }, "a", s)', "x"),
        ('lookup({ a = "x" }, "b", s)', "hidden"),
        ('{ secret = "x" }[s]', "hidden"),
        ('[for v in ["x", s] : upper(v)]', ["X", "hidden"]),
        ('[for v in ["x"] : v if v != s]', "hidden"),
        ('{ for v in [s] : v => "x" }', "hidden"),
        ('flatten([["x"], sensitive(["y"])])', ["x", "hidden"]),
        ("tolist([1, s])", ["1", "hidden"]),
        ('toset(["x", s])', "hidden"),
        ('s == "" ? "x" : "y"', "hidden"),
        ('"%{ if s != "" }x%{ endif }"', "hidden"),
        ("length(s) + 1", "hidden"),
        ("length([s])", 1),
        ("provider::acme::decode(s).region", "hidden"),
        ("nonsensitive(substr(s, 0, 3))", "sec"),
    ],
)
def test_a_mark_reaches_what_is_computed_from_it_and_no_further(tmp_path, text, wanted):
    [expression] = parsed(tmp_path, [text])
    assert visible(evaluate(expression, {"s": marked("secret")}.get, Budget())) == wanted


def test_a_conversion_keeps_each_mark_where_it_is(tmp_path):
    [kind] = parsed(tmp_path, ['object({ a = string, b = string, c = optional(string, "z"), d = list(any) })'])
    value = convert({"a": 1, "b": marked(2), "c": marked(None), "d": [marked(3), "x"]}, kind)
    assert value == {"a": "1", "b": marked("2"), "c": marked("z"), "d": [marked("3"), "x"]}


def test_an_error_does_not_quote_a_sensitive_key(tmp_path):
    class Quoting(LazyObject):
        def get(self, name):
            raise EvaluationError(f"no attribute {name}")

        def keys(self):
            return []

    [expression] = parsed(tmp_path, ["thing[s]"])
    found = evaluate(expression, {"s": marked("canary"), "thing": Quoting()}.get, Budget())
    assert isinstance(found, Unknown) and "canary" not in found.reason
