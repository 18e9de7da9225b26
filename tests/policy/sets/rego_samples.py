"""A query for each way in which Rego can read a plan, and small random plans to ask them of."""

from hypothesis import strategies as st

from policysvc.model.location import Location
from policysvc.policy.rego.parser import parse_all
from policysvc.policy.rego.resolve import resolve
from policysvc.policy.rego.syntax import data_ref
from policysvc.policy.sets.compiling import Compiler
from tests.policy.sets.support import change

HELPERS = """
package p
import input.resource_changes as changes
import input as everything
as_set contains r if some r in changes
afters contains r.change.after if some r in changes
by_address[r.address] := r.change if some r in changes
grouped[r.type][r.address] contains r.change.after.a if some r in changes
only := r.change if some r in changes
either := input.nothing if input.nothing.here else := input
after(r) := r.change.after
field(x, key) := x[key]
same(x, x)
first([x, _]) := x
named({"a": x, "b": _}) := x
stand_in(x) := x.b
"""
# Each is the body of a comprehension that collects `v`.
BODIES = [
    "v := changes[_].change.after.a",
    "v := everything.resource_changes[0].type",
    "v := count(changes)",
    "v := count(as_set)",
    "v := count(afters)",
    "some r in as_set; v := r.type",
    "as_set[r]; v := r.change.after.b",
    "some k, _ in as_set; v := k.type",
    "some r in changes; as_set[r]; v := r.type",
    "some x in afters; v := x.a",
    "v := by_address[_].after.b",
    "v := data.p.grouped[_][_]",
    'some k in ["by_address"]; v := data.p.by_address[_].actions; k',
    "v := only.actions",
    "v := either.resource_changes[_].change.after.b",
    "v := after(changes[_]).a.b",
    "after(changes[_], out); v := out.a",
    'v := field(after(changes[_]), "b")',
    "some r in changes; same(r.change.after.a, r.change.after.b); v := r.type",
    "v := first(changes[_].change.after.a).b",
    "v := named(changes[_].change.after).a",
    "some r in changes; r.change.after.a = r.change.after.b; v := r.type",
    "x = changes[_].change.after.a; x = changes[_].change.after.b; v := 1",
    "v = y.a; y = x.after; x = changes[_].change",
    "[x, y] = [changes[_].change.after, 1]; v := x.b",
    '{"a": x} = changes[_].change.after; v := x.a',
    "some r in changes; r.change.after.a == {}; v := r.type",
    "some r in changes; r.change.after.a != null; v := r.type",
    "some r in changes; r.change.after.a == []; v := r.type",
    "some r in changes; not r.change.after.a.b; v := r.type",
    "some r in changes; r.change.after.a > 0; v := r.type",
    "some r in changes; r.change.after.a[1] == 1; v := r.type",
    "some r in changes; is_object(r.change.after.a); v := count(r.change.after.a)",
    "some r in changes; v := object.keys(r.change.after)",
    "some r in changes; some v, _ in r.change.after",
    "some r in changes; r.change.after[v]",
    'some r in changes; v := object.get(r, ["change", "after", "a"], r.change.after.b).a',
    'some r in changes; v := object.get(r.change.after, "a", 0)',
    "some r in changes; v := object.get(r.change.after, r.change.after.b, 0)",
    "some r in changes; v := object.get(r.change, [], 0)",
    "some r in changes; v := r.change.after[r.change.after.b]",
    "some r in changes; v := {r.change.after.a: 1}[r.change.after.b]",
    "some r in changes; every x in r.change.after { x.a }; v := r.type",
    "some r in changes; r.change.after.a in r.change.after.b; v := r.type",
    "some r in changes; v := array.concat(r.change.after.a, r.change.after.b)[_].a",
    'some r in changes; box := {"x": [r.change], "y": r.type}; v := box.x[0].after.a',
    "v := {r.type: r.change.after | some r in changes}[_].a",
    "v := count({r.change | some r in changes})",
    "v := [r.type | some r in {[x.type, x][1] | some x in changes}]",
    "walk(changes[_].change, [_, x]); v := x.a",
    'v := $"{changes[0].change.after}"',
    'v := by_address[_].after.a with input as {"resource_changes": [changes[0]]}',
    "v := after(changes[_].change.after) with after as stand_in",
    "v := count(changes[_].change.after) with count as stand_in",
    "x = changes[_].change.after; x = x.a; v := 1",
    "v := input[_][_].type",
    "v := sort(changes)[0].type",
    "v := sort(changes[_].change.after.a)[_].b",
    "v := min(as_set).change.after.a",
    "v := max([r.change.after | some r in changes]).a",
    "some pair in sort([[r.type, r.change] | some r in changes]); pair[0] != 1; v := pair[1].after.a",
    "some r in changes; pair := [r.type, r.change.after]; some i in [0, 1]; v := pair[i].a",
    "some r in changes; [_, x] := array.concat([1], [r.change.after]); v := x.a",
    "some r in changes; v := array.slice([1, r.change.after], 1, 2)[0].a",
    "v := array.slice(changes[_].change.after.a, 0, 1)[0].a",
    "some x in afters | {1}; v := x.b",
]

values = st.recursive(
    st.sampled_from([None, False, 0, 1, "a", "b"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=6,
)
entries = st.builds(
    lambda address, after, more: change(address, after) | more,
    st.sampled_from(["x_a.one", "x_b.one", "x_a.two", "x_c.three", "x_b.four"]),
    st.fixed_dictionaries({}, optional=dict.fromkeys("abc", values)),
    st.fixed_dictionaries({}, optional={"action_reason": st.sampled_from("yz"), "type": st.sampled_from("tu")}),
)


def program_of(bodies, helpers=HELPERS):
    text = helpers + "".join(f"q{n} := [v | {body}]\n" for n, body in enumerate(bodies))
    (module,) = resolve({"p.rego": parse_all({"p.rego": text})["p.rego"].tree})
    queries = {body: data_ref(("p", f"q{n}"), Location("p.rego", 1)) for n, body in enumerate(bodies)}
    return Compiler().compile(module.rules, queries)
