"""What a folder must hold, and the errors when it does not."""

import pytest

from policysvc.model.errors import PolicyError
from policysvc.policy.sets.loading import load_policy_set
from policysvc.policy.sets.policy_set import SetSource
from tests.policy.sets.support import load, messages, plan_of, subject_of, write

DENY = 'package main\n\ndeny contains "no"\n'
QUERY = 'policy "p" {\n  query = "data.main.deny"\n}\n'


def judged(opa, policies):
    return messages(policies.judge(opa, subject_of(plan_of())))


def denying(body):
    return f'package main\n\ndeny contains "no" if {{\n\t{body}\n}}\n'


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"README.md": "x"}, "has no .rego file"),
        ({"main_test.rego": DENY}, "has no .rego file, tests aside"),
        ({"a.rego": "package main\nallow := true\n"}, "no rule was found"),
        ({"a.rego": ""}, "a.rego:1: empty module"),
        ({"sub/a.rego": denying("1 +")}, "sub/a.rego:5: unexpected"),
        ({"a.rego": "package main\ndeny[m] { m := 1 }\n\nx { ) }\n"}, "a.rego:4: unexpected )"),
        ({"a.rego": denying("x > 1")}, "a.rego:4: var x is unsafe"),
        ({"a.rego": denying("data.lib.nope(1)")}, "a.rego:4: undefined function data.lib.nope."),
        ({"a.rego": denying("count(deny) > 0")}, "a.rego:3: rule data.main.deny is recursive"),
        ({"a.rego": DENY.encode("utf-16")}, "a.rego is not UTF-8 text"),
        ({"a.rego": denying("data.x"), "data.json": '{\n"x": }'}, "data.json:2: not valid JSON"),
        ({"a.rego": denying("data.x"), "data.yaml": "x: 1\n y: ["}, "data.yaml:2: not valid YAML"),
        ({"a.rego": denying("data.x"), "x/data.json": "{"}, "x/data.json:1: not valid JSON"),
        ({"a.rego": denying("data.a.x"), "a/data.json": '{"x"'}, "a/data.json:1: not valid JSON"),
        ({"a.rego": denying("data.x"), "a.json": {"x": 1}, "b.json": {"x": 2}}, "b.json sets data.x, which another"),
        ({"opa/a.rego": DENY, "opa/policies.hcl": QUERY}, "opa/policies.hcl marks an HCP Terraform set below"),
        ({"a.rego": DENY, "policies.hcl": ""}, "policies.hcl lists no policy"),
        ({"a.rego": DENY, "policies.hcl": "policy {"}, "policies.hcl:1:"),
        ({"a.rego": DENY, "policies.hcl": QUERY * 2}, "policies.hcl:4: two policies are named 'p'"),
        ({"a.rego": DENY, "policies.hcl": QUERY.replace("query", "querry")}, "policies.hcl:1: policy 'p' has no query"),
        ({"a.rego": DENY, "policies.hcl": QUERY.replace("deny", "denny")}, "data.main.denny, names no rule"),
        ({"a.rego": DENY, "policies.hcl": "#\n" + QUERY.replace("deny", "deny[")}, "policies.hcl:2: unexpected"),
        ({"a.rego": DENY, "policies.hcl": QUERY.replace("}", 'enforcement_level = "hard"\n}')}, "level 'hard'"),
        ({"a.rego": DENY, "policies.json": "[]"}, "policies.json:1: write it as"),
    ],
)
def test_a_set_that_cannot_be_trusted_does_not_load(tmp_path, files, expected):
    with pytest.raises(PolicyError, match=r"^Policy set platform: ") as caught:
        load(tmp_path, files)
    assert expected in str(caught.value)


def test_a_missing_folder(tmp_path):
    with pytest.raises(PolicyError, match="absent does not exist"):
        load_policy_set(SetSource("platform", tmp_path / "absent"))


@pytest.mark.parametrize(
    ("body", "function"),
    [
        ("http.send(input.request)", "http.send"),
        ("net.lookup_ip_addr(input.host)", "net.lookup_ip_addr"),
        ("opa.runtime().env", "opa.runtime"),
        ("json.marshal(input.request) with json.marshal as http.send", "http.send"),
    ],
)
def test_functions_that_reach_outside_load_only_if_allowed(tmp_path, body, function):
    with pytest.raises(PolicyError, match=r"a\.rego:4: "):
        load(tmp_path, {"a.rego": denying(body)})
    assert [rule.name for rule in load(tmp_path, {}, allowed_builtins=[function]).rules] == ["main.deny"]


def test_the_refusal_names_the_setting(tmp_path):
    with pytest.raises(PolicyError, match=r"opa\.runtime is not allowed\. To allow it, add it to allowed_builtins"):
        load(tmp_path, {"a.rego": denying("opa.runtime()")}, allowed_builtins=["http.send"])


def test_files_saved_on_windows(opa, tmp_path):
    files = {"a.rego": denying("data.on"), "policies.hcl": QUERY, "data.json": '{"on": true}\n'}
    saved = {name: text.replace("\n", "\r\n").encode("utf-8-sig") for name, text in files.items()}
    assert judged(opa, load(tmp_path, saved)) == [("p", "no")]


def test_both_versions_of_rego_in_one_set(opa, tmp_path):
    old = 'package main\ndeny[m] { m := word("old") }\n'
    new = 'package main\nword(x) := x if true\ndeny contains word("new")\n'
    policies = load(tmp_path, {"old.rego": old, "new.rego": new})
    assert judged(opa, policies) == [("main.deny", "new"), ("main.deny", "old")]
    assert policies.v0_files == {"old.rego"}


def test_tests_fixtures_and_hidden_files_are_not_part_of_the_set(tmp_path):
    revision = load(tmp_path, {"a.rego": denying("data.on"), "data.json": {"on": True}}).revision
    others = ["a_test.rego", "a.test.rego", ".git/a.rego", "fixtures/one/plan.json"]
    assert load(tmp_path, dict.fromkeys(others, "broken") | {"mock.json": {"mock": 1}}).revision == revision
    assert load(tmp_path, {"data.json": {"on": False}}).revision != revision


def test_a_config_map_mount_and_a_loop_of_links(tmp_path):
    write(tmp_path, {"..2026/sub/a.rego": DENY})
    (tmp_path / "sub").symlink_to("..2026/sub")
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    assert list(load(tmp_path, {}).texts) == ["sub/a.rego"]


@pytest.mark.parametrize("reference", ["data.since", "data.config.since", "data[key].since"])
def test_a_data_file_in_a_folder_is_found_as_conftest_or_opa_would_find_it(opa, tmp_path, reference):
    files = {"config/values.yml": "since: 2027-06-30\nother: {since: 2027-06-30}"}
    policy = f"package main\ndeny contains {reference} if some key in input.keys"
    judgement = load(tmp_path, files | {"a.rego": policy}).judge(opa, subject_of(plan_of() | {"keys": ["other"]}))
    assert messages(judgement) == [("main.deny", "2027-06-30")]


def test_a_file_that_does_not_parse_does_no_harm_if_no_policy_could_read_it(opa, tmp_path):
    others = {"editor.json": "// comment\n{}", "chart/pod.yaml": "{{ if .a }}\nb: [", "empty.json": ""}
    policies = load(tmp_path, others | {"a.rego": denying("data.limits.on"), "data.json": {"limits": {"on": True}}})
    assert judged(opa, policies) == [("main.deny", "no")]


def test_data_that_nothing_defines_is_unchecked(opa, tmp_path):
    judgement = load(tmp_path, {"a.rego": denying("data.limits.on")}).judge(opa, subject_of(plan_of()))
    [entry] = judgement.missing_inputs
    assert entry.reason.startswith("main.deny reads data.limits.on at a.rego:4, which no rule or data file defines")


def test_data_beside_a_package_of_the_same_name(opa, tmp_path):
    files = {"a.rego": denying("data.main.on"), "data.json": {"main": {"on": True}}}
    assert judged(opa, load(tmp_path, files)) == [("main.deny", "no")]


def test_data_that_takes_the_place_of_a_rule_is_refused(opa, tmp_path):
    files = {"a.rego": denying("data.x"), "x.rego": "package x\non := true", "data.json": {"x": {"on": False}}}
    with pytest.raises(PolicyError, match=r"x\.rego:2: conflicting rule for data path data/x/on"):
        load(tmp_path, files).load(opa)
