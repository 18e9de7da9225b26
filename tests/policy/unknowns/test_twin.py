"""The three-valued twin, held against OPA's own evaluation of the same policy."""

import json
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from policysvc.bundled import bundled_path
from policysvc.model.errors import PolicyError
from policysvc.policy.input import policy_input
from policysvc.policy.sets.loading import load_policy_set
from policysvc.policy.sets.policy_set import SetSource
from policysvc.policy.unknowns.markers import MARK, is_marked
from tests.policy.sets.rego_samples import BODIES, HELPERS, entries, program_of
from tests.policy.sets.support import change, plan_of, subject_of
from tests.support.cases import NAMES, plan_document
from tests.support.sweeps import sample

MORE_HELPERS = """
default level(_) := "low"
level(r) := "high" if r.change.after.a == 1
label(r) := "one" if r.change.after.a == 1 else := "two" if r.change.after.b else := "none"
is_odd(r) if r.change.after.a == "a"
is_odd(r) if r.change.after.b == "b"
odd contains r.address if { some r in changes; is_odd(r) }
mixed.fixed := count(changes)
mixed[r.address] := true if { some r in changes; r.change.after.a }
"""
EACH = "some r in changes; x := r.change.after; "
MORE_BODIES = [
    "v := level(changes[_])",
    "v := label(changes[_])",
    "v := count(odd) > 0",
    "v := count(odd)",
    "some v, _ in mixed",
    *(
        f"{EACH}{test}; v := r.address"
        for test in [
            "not is_odd(r)",
            "not odd[r.address]",
            "not r.address in odd",
            "not x.a == x.b",
            "not x.a != x.b",
            "not x.a in [1, 0]",
            "not count(x.a) == 0",
            "not x[x.b]",
            'not startswith(x.a, "a")',
            'endswith(lower(x.a), "a")',
            'contains(sprintf("%v-%v", [x.a, x.b]), "a-")',
            'concat("", x.a) == "ab"',
            'count({"a", "b"} - {k | x[k]}) > 0',
            'count({"a"} & {y | some y in x.a}) == 0',
            'object.get(x, ["a", "b"], 1) == 1',
            'object.union({"a": 1}, x).a == 1',
            'object.remove(x, ["a"]).b == 1',
            "count([y | some y in x.a; y != 1]) >= 1",
            "[y | some y in x.a; y][0] == 1",
            '{k: y | some k, y in x.a; y != 0}["a"]',
            "every y in x.a { y != 1; y != false }",
            'type_name(x.a) == "string"',
            "x.a <= x.b",
            "json.unmarshal(json.marshal(x)).a == 1",
        ]
    ),
]
UNTRANSLATED = [body for body in BODIES if " with " in body]
QUERIES = [body for body in BODIES + MORE_BODIES if body not in UNTRANSLATED and "x = x.a" not in body]


@cache
def compiled():
    return program_of(BODIES + MORE_BODIES, HELPERS + MORE_HELPERS)


def answers(ask, queries):
    """By query. Two values for one rule fail the whole request, so then the halves are asked apart."""
    try:
        return ask(queries)
    except PolicyError:
        if len(queries) == 1:
            return {queries[0]: "conflict"}
        return answers(ask, queries[: len(queries) // 2]) | answers(ask, queries[len(queries) // 2 :])


def from_opa(opa, program, queries, document):
    return answers(lambda some: program.evaluate(opa, document, some, strict=False), queries)


def from_twin(opa, program, queries, document, strict=False):
    def ask(some):
        found = opa.evaluate(program.twin_bundle, {"queries": some, "document": document, "mark": MARK}, strict=strict)
        return {query: [value for value, _ in outcomes] for query, outcomes in found.items()}

    return answers(ask, queries)


def as_set(items):
    return {json.dumps(item, sort_keys=True) for item in items}


def test_only_with_has_no_translation():
    assert set(BODIES + MORE_BODIES) - compiled().twin.queries == set(UNTRANSLATED)


@settings(max_examples=15)
@given(st.lists(entries, min_size=1, max_size=3))
def test_with_nothing_unknown_it_answers_as_opa_does(opa, changes):
    arguments = opa, compiled(), QUERIES, plan_of(*changes)
    assert from_twin(*arguments) == from_opa(*arguments)


@pytest.mark.parametrize("case", sample(NAMES, 8))
def test_and_so_do_the_built_in_rules(opa, case):
    (dialect,) = load_policy_set(SetSource("copy", bundled_path("policies") / "rules")).dialects
    document = policy_input(subject_of(plan_document(case)))
    assert dialect.program.twin.queries == set(dialect.program.reads)
    expected = dialect.program.evaluate(opa, document)
    assert from_twin(opa, dialect.program, list(expected), document, strict=True) == expected


def hidings(value):
    """The value with one part of it unknown, in each way."""
    yield f"{MARK}u:0{MARK}"
    if isinstance(value, str):
        yield from (f"{MARK}n:0{MARK}", f"{value}{MARK}t:0{MARK}")
    elif isinstance(value, dict):
        yield from (value | {key: hidden} for key, item in value.items() for hidden in hidings(item))
    elif isinstance(value, list):
        yield from (
            [*value[:at], hidden, *value[at + 1 :]] for at, item in enumerate(value) for hidden in hidings(item)
        )


@settings(max_examples=30)
@given(st.lists(entries, min_size=1, max_size=2, unique_by=lambda entry: entry["address"]), st.data())
def test_what_it_is_sure_of_holds_for_the_real_value(opa, changes, data):
    after = data.draw(st.sampled_from(list(hidings(changes[0]["change"]["after"]))))
    hidden = plan_of(changes[0] | {"change": changes[0]["change"] | {"after": after}}, *changes[1:])
    reals = from_opa(opa, compiled(), QUERIES, plan_of(*changes))
    for query, answer in from_twin(opa, compiled(), QUERIES, hidden).items():
        real = reals[query]
        if "conflict" not in (real, answer) and isinstance(answer[0], list):
            sure = as_set(item for item in answer[0] if not is_marked(item))
            assert sure <= as_set(real[0]), query
            assert is_marked(answer) or sure == as_set(real[0]), query


ANY, TEXT, ID = (f"{MARK}{kind}:0{MARK}" for kind in "utn")


DECIDED = [
    ('"0.0.0.0/0" in x', ["0.0.0.0/0", ANY], True),
    ('"0.0.0.0/0" in x', ["10.0.0.0/8", f"{TEXT}/32"], False),
    ('"0.0.0.0/0" in x', ["10.0.0.0/8", ANY], None),
    ("count(x) < 2", [ANY, ANY], False),
    ("count({y | some y in x}) < 2", [ANY, f"{MARK}u:1{MARK}"], None),
    ("count([y | some y in x; y == 1]) > 0", [1, ANY], True),
    ('x == "*"', f"arn:{TEXT}", False),
    ('x == ""', ID, False),
    ('x == ""', TEXT, None),
    ("not x", ID, False),
    ("not x", ANY, None),
    ("x == null", TEXT, False),
    ('startswith(x, "acme-")', f"acme-app-{TEXT}", True),
    ('startswith(x, "acme-")', f"other-{TEXT}", False),
    ('startswith(x, "acme-")', f"ac{TEXT}", None),
    ('endswith(x, "/*")', f"{TEXT}/*", True),
    ('json.unmarshal(x).Action == "*"', f'{{"Action":"*","Resource":[{TEXT},{TEXT}]}}', True),
    ('json.unmarshal(x).Action == "*"', f'{{"Action":"s3:GetObject","Resource":"{TEXT}"}}', False),
    ('json.unmarshal(x).Action == "*"', f'{{"Action":"s3:GetObject"{TEXT}}}', None),
    ("every y in x { y > 0 }", [0, ANY], False),
    ("every y in x { y > 0 }", [1, ANY], None),
    ('object.get(x, ["a", "b"], 0) == 0', {"a": ANY}, None),
    ('object.get(x, ["c", "b"], 0) == 0', {"a": ANY}, True),
]


def query_for(test):
    return f"x := changes[0].change.after.a; {test}; v := true"


@cache
def decided():
    return program_of(list({query_for(test): None for test, _, _ in DECIDED}))


@pytest.mark.parametrize(("test", "value", "expected"), DECIDED, ids=[test for test, _, _ in DECIDED])
def test_it_is_sure_where_the_known_parts_decide(opa, test, value, expected):
    query = query_for(test)
    [items] = from_twin(opa, decided(), [query], plan_of(change("x_a.one", {"a": value})), strict=True)[query]
    assert (None if is_marked(items) else bool(items)) is expected
