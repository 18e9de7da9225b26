"""A unit test can reach no more than a rule can."""

import json

import pytest
from click.testing import CliRunner

from policysvc.cli import main
from tests.policy.sets.support import write
from tests.support.policy_listener import PolicyListener

CALLS = {
    "http.send": 'http.send({"method": "get", "url": "URL"})',
    "json.match_schema": 'json.match_schema({}, {"$ref": "URL"})',
    "json.verify_schema": 'json.verify_schema({"$ref": "URL"})',
}


class Listener(PolicyListener):
    was_called = False

    def hold(self, path):
        self.was_called = True


def run_tests(folder, test="test_it if true", rule="input.absent", allowed=(), **environment):
    files = {
        "policysvc.hcl": f'allowed_builtins = {json.dumps(allowed)}\npolicy_set "a" {{\n  path = "rules"\n}}\n',
        "rules/main.rego": f'package main\n\ndeny contains "no" if {rule}\n',
        "rules/main_test.rego": f"package main\n\n{test}\n",
    }
    config = write(folder, files) / "policysvc.hcl"
    return CliRunner().invoke(main, ["test", "--config", str(config)], env=environment)


@pytest.mark.parametrize("function", CALLS)
def test_the_network_must_be_allowed(tmp_path, function):
    with Listener() as listener:
        call = CALLS[function].replace("URL", listener.url)
        for place, code in (("main_test.rego", {"test": f"test_it if {call}"}), ("main.rego", {"rule": call})):
            result = run_tests(tmp_path, **code)
            assert (result.exit_code, listener.was_called) == (2, False)
            assert f"{place}:3: " in result.output
            assert f"{function} is not allowed" in result.output
        run_tests(tmp_path, f"test_it if {call}", call, allowed=["http.send"])
        assert listener.was_called


def test_a_schema_in_metadata_is_not_fetched(tmp_path):
    with Listener() as listener:
        run_tests(tmp_path, f'# METADATA\n# schemas:\n#   - input: {{"$ref": "{listener.url}"}}\ntest_it if true')
    assert not listener.was_called


def test_the_environment_must_be_allowed_and_lacks_our_settings(tmp_path):
    test = 'test_it if {\n\tenv := opa.runtime().env\n\tenv.TEAM == "a"\n\tnot env.POLICYSVC_API_TOKEN\n}'
    assert "opa.runtime is not allowed" in run_tests(tmp_path, test, TEAM="a").output
    result = run_tests(tmp_path, test, allowed=["opa.runtime"], TEAM="a", POLICYSVC_API_TOKEN="hunter2")
    assert result.exit_code == 0, result.output


def test_old_rego_still_runs(tmp_path):
    head = "package main\n\nimport future.keywords.in\n\n"
    files = {
        "main.rego": head + 'deny[msg] {\n\tsome msg in input.a\n\tre_match("a", msg)\n}\n',
        "main_test.rego": head + 'test_it {\n\t"a" in deny with input.a as ["a"]\n}\n',
    }
    result = CliRunner().invoke(main, ["test", str(write(tmp_path, files))])
    assert result.exit_code == 0, result.output
