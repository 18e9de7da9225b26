"""What `publish` and `replay` send, as a server on loopback receives it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from click.testing import CliRunner

from policysvc.cli import main
from policysvc.model.errors import BadInput
from policysvc.policy.configuration.config_copy import ConfigCopy
from tests.policy.sets.support import plan_of, write

LOADED = {
    "policysvc.hcl": 'policy_set "here" {\n  path = "rules"\n  libraries = ["shared"]\n}\n',
    "rules/main.rego": 'package main\n\ndeny contains "listed" if input.terraform_version in data.names\n',
    "shared/names.yaml": "names: [a]\n",
}
TESTS = {
    "rules/main_test.rego": "package main\n\ntest_denies if count(deny) == 1 with input as data.mocks.listed\n",
    "rules/mocks/listed.json": {"listed": {"terraform_version": "a"}},
    "rules/fixtures/empty/plan.json": plan_of(),
    "rules/fixtures/empty/expected.json": {"rules": ["main.deny"], "findings": []},
    "rules/fixtures/empty/src/main.tf": "",
}
STRAY = {
    "rules/tfplan.json": plan_of(),
    "rules/fixtures/empty/unredacted.json": plan_of(),
    "shared/credentials.yaml": "password: hunter2\n",
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_error(400)

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(("command", "needed"), [("publish", LOADED | TESTS), ("replay", LOADED)])
def test_only_what_rules_and_tests_read_is_sent(tmp_path, command, needed):
    ours = write(tmp_path / "ours", LOADED | TESTS | STRAY)
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        CliRunner().invoke(main, [command, "--config", str(ours / "policysvc.hcl"), "--url", url])
    copy = ConfigCopy(server.body["config"], server.body["files"])
    assert {str(Path(name).relative_to(ours)) for name in copy.files if not name.endswith("/")} == needed.keys()
    if command == "publish":
        copy.unpack(tmp_path / "theirs")
        result = CliRunner().invoke(main, ["test", "--config", f"{tmp_path}/theirs{copy.config}"])
        assert (result.exit_code, "2 passed" in result.output) == (0, True), result.output


def test_a_copy_may_not_hold_a_repository(tmp_path):
    with pytest.raises(BadInput, match="git's own"):
        ConfigCopy("/a/policysvc.hcl", {"/a/policysvc.hcl": "", "/a/.git/config": ""}).unpack(tmp_path)
