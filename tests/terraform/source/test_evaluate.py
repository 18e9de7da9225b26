from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from policysvc.terraform.source.blocks import whole_body
from policysvc.terraform.source.budget import Budget
from policysvc.terraform.source.evaluate import convert, evaluate
from policysvc.terraform.source.functions import FUNCTIONS
from policysvc.terraform.source.parse import deferred, parse_expression
from policysvc.terraform.source.provider_syntax import chosen_provider, passed_providers
from policysvc.terraform.source.syntax import Literal, SourceText
from policysvc.terraform.source.values import EvaluationError, LazyObject, Unknown, ValueSet, bare


class Carrier(str):
    pass


@dataclass(frozen=True)
class Pending(Unknown):
    resource: str = "aws_vpc.main"


class Thing(LazyObject):
    def get(self, name):
        if name != "id":
            raise EvaluationError("no such attribute")
        return "vpc-1"

    def keys(self):
        return ["id"]


SCOPE = {"u": Unknown("u is not known", "u"), "v": Unknown("v", "v"), "lost": Unknown("lost"), "thing": Thing()}


def value_of(text, **names):
    return evaluate(deferred(lambda: parse_expression(text), str), (SCOPE | names).get, Budget())


@pytest.mark.parametrize("carrier", [Carrier("arn"), Pending("later", "aws_vpc.main.id")])
@pytest.mark.parametrize(
    "text",
    [
        '"${x}"',
        "[x][0]",
        "{ a = x }.a",
        'true ? x : "other"',
        "[for item in [x] : item][0]",
        'lookup({ a = x }, "a", null)',
        'try({}.a, x, "other")',
        "element([x], 3)",
        "merge({ a = 1 }, { a = x }).a",
        "one(concat([], [{ id = x }][*].id))",
        "tolist(toset([x]))[0]",
        "values(tomap({ a = x }))[0]",
        "tostring(x)",
    ],
)
def test_a_value_that_carries_its_resource_passes_through(text, carrier):
    found = value_of(text, x=carrier)
    assert (found, type(found)) == (carrier, type(carrier))


def test_part_of_an_unknown_attribute_keeps_its_resource():
    first, second = (value_of(f"x[{place}].id", x=Pending("later", "x")) for place in (0, 1))
    assert (first.resource, second.resource) == ("aws_vpc.main", "aws_vpc.main")
    assert len({"x", first.origin, second.origin}) == 3


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{ a = u, b = "known" }.b', "known"),
        ('{ a = file("x"), b = "known" }.b', "known"),
        ('merge({ a = u }, { b = "known" }).b', "known"),
        ('[for item in [u, "known"] : upper(item)][1]', "KNOWN"),
        ('formatlist("%s!", [u, "known"])[1]', "known!"),
        ("length([u, v])", 2),
        ('u ? "same" : "same"', "same"),
        ("u && false", False),
        ("true ? 1 : [][0]", 1),
        ('(true ? { size = 1, region = "known" } : u).region', "known"),
        ("u || true", True),
        ('coalesce("first", u)', "first"),
        ('contains([u, "a"], "a")', True),
        ('try(thing.arn, "none")', "none"),
        ('lookup(thing, "id", "none")', "vpc-1"),
        ("thing[*].id", ["vpc-1"]),
        ("thing == null", False),
        ("{ größe = 1 }.größe", 1),
        ("[for in in [1] : in if in > 0]", [1]),
        ("<<EOT\na ${<<EOT\nb\nEOT\n}$${c\nEOT", "a b\n${c\n"),
        ("<<EOT\nEOT", ""),
        ("range(5, 5, 0)", []),
        ("0.1 + 0.2", 0.3),
        ("10 / 3 * 3", 10),
    ],
)
def test_known_results(text, expected):
    assert value_of(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        'try(u.region, "eu-west-1")',
        'try(file("region"), "eu-west-1")',
        "can(u.region)",
        'coalesce(u, "eu-west-1")',
        'lookup({ a = "x" }, u, "y")',
        'merge({ a = "x" }, u).a',
        '{ a = "x", (u) = "y" }.a',
        'length(toset([u, "a"]))',
        'tolist(toset([u, "a"]))[0]',
        'length(compact([u, "a"]))',
        'contains([u], "a")',
        "[for item in [1] : item if u]",
        "u == null",
        "true ? 1 : u",
        "[] == []",
        '"n${1 / 3}"',
        "timestamp()",
        'provider::aws::arn_parse("x")',
    ],
)
def test_nothing_is_guessed(text):
    assert isinstance(value_of(text), Unknown)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ('"${u}-app"', '"${u}-${"a"}pp"', True),
        ('lower("${u}-${v}")', 'lower("${u}-${v}")', True),
        ('"${u}-app"', '"${u}-api"', False),
        ('"${u}-app"', '"${v}-app"', False),
        ("lower(u)", "upper(u)", False),
        ("u + 1", "u - 1", False),
        ("u[*].id", "u[*].arn", False),
        ('try(u.a, "x")', 'try(u.a, "y")', False),
        ('u ? "a" : "b"', 'u ? "b" : "a"', False),
    ],
)
def test_origins_are_equal_only_when_values_must_be(first, second, same):
    origins = value_of(first).origin, value_of(second).origin
    assert None not in origins
    assert (origins[0] == origins[1]) is same


@pytest.mark.parametrize("text", ['"${lost}-app"', '"${u}${uuid()}"', "lower(lost)", "[for x in u : x]"])
def test_an_untraced_part_leaves_no_origin(text):
    assert value_of(text).origin is None


@pytest.mark.parametrize(
    "text",
    [
        '"${u}hunter2"',
        '{}["hunter2"]',
        'tonumber("hunter2")',
        'regex("(hunter2", "")',
        'jsondecode("hunter2")',
        "hunter2 =",
    ],
)
def test_an_unknown_quotes_no_value(text):
    found = value_of(text)
    assert isinstance(found, Unknown)
    assert "hunter2" not in repr(found)


def doubled(step):
    return "[for x in [" * 40 + '"abcdefgh"' + f"] : {step}][0]" * 40


@pytest.mark.parametrize(
    "text",
    [
        doubled('"${x}${x}"'),
        doubled("[x, x]"),
        "[for a in range(1000) : [for b in range(1000) : [for c in range(1000) : c if false]]]",
        "setproduct(range(1000), range(1000), range(1000))",
        'format("%999999999999s", "")',
        'indent(999999999999, "a\\nb")',
        'replace(format("%99999s", ""), " ", format("%99999s", ""))',
        'join(format("%999999s", ""), range(1000))',
        'regex("((a{1000}){1000}){1000}", "a")',
        'regex("^(a|a)*$", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab")',
    ],
    ids=range(10),
)
def test_blow_up_is_unknown(text):
    assert "too large" in value_of(text).reason


def test_an_expression_that_blew_up_is_not_tried_for_each_instance():
    expression, asked = parse_expression("[for item in items : item]"), []
    for _ in range(3):
        found = evaluate(expression, lambda name: asked.append(name) or list(range(100)), Budget(50))
        assert "too large" in found.reason
    assert asked == ["items"]


@pytest.mark.parametrize("text", ["[" * 3000 + "]" * 3000, '"${' * 3000 + "1" + '}"' * 3000], ids=["lists", "strings"])
def test_deep_nesting_is_unknown(text):
    assert "too deeply" in value_of(text).reason


ODD_VALUES = [
    "null",
    "true",
    "0",
    "-1",
    "2.5",
    "1e99",
    '""',
    '"a"',
    '"%"',
    '"/(/"',
    "[]",
    "[null]",
    '[1, "a", [u]]',
    "{}",
]
ODD_VALUES += ["{ a = null }", "{ a = [1], b = {} }", "toset([1])", "toset([u, v])", "u", "thing", "[thing]"]


@settings(max_examples=1500)
@given(st.sampled_from(sorted(FUNCTIONS)), st.lists(st.sampled_from(ODD_VALUES), max_size=3))
def test_any_call_gives_a_value(name, arguments):
    found = bare(value_of(f"{name}({', '.join(arguments)})"))
    assert isinstance(found, None | int | float | str | list | dict | ValueSet | Unknown | LazyObject)


def test_conversion_applies_defaults_and_keeps_unknown_members():
    kind = parse_expression('map(object({ id = string, zones = optional(set(string), ["b", 1, "b"]) }))')
    assert convert({"a": {"id": SCOPE["u"], "extra": 1}, "b": Thing()}, kind) == {
        "a": {"id": SCOPE["u"], "zones": ValueSet(("1", "b"))},
        "b": {"id": "vpc-1", "zones": ValueSet(("1", "b"))},
    }


def test_a_value_of_the_wrong_type_is_unknown():
    assert "a list is required" in convert("text", parse_expression("list(string)")).reason


def test_provider_references():
    def body(text):
        return whole_body(SourceText("main.tf", text, lambda _, cause: cause))

    call = body('providers = {\n aws = aws.west\n aws.replica = aws.by_site["eu"], "google.x" = "google"\n}')
    assert passed_providers(call) == {
        "aws": ("aws", "west", None),
        "aws.replica": ("aws", "by_site", Literal("eu")),
        "google.x": ("google", None, None),
    }
    assert chosen_provider(body("provider = aws.west")) == ("aws", "west", None)
    assert chosen_provider(body("provider = lower(aws)")) is None
