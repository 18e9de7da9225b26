import json

import pytest

from policysvc.service.tfe.simulation import pack
from scripts.plan_cases import open_workspace
from tests.support.kept_plans import kept
from tests.support.paths import ROOT

SECRETS = ROOT / "tests/service/replay/secrets"
# Terraform would have to reach a backend, so these join the source once the plan is made.
UNPLANNED = {
    "backend.tf": 'terraform {\n  backend "pg" {\n    conn_str = "host=db sslkey=ZZbackend"\n  }\n}\n',
    "broken.tf": 'locals {\n  a = "ZZunclosed\n}\n',
    "more.tf.json": json.dumps({"locals": {"login": {"user": "app", "password": "ZZinjson"}}}),
    "terraform.tfstate": json.dumps({"outputs": {"a": {"value": "ZZinstate"}}}),
    ".env": "A=ZZdotenv\n",
}


@pytest.fixture(scope="session")
def with_secrets(request, tmp_path_factory):
    """Terraform's plan, and the archive, of a configuration in which every secret starts with ZZ."""

    def plan():
        workspace = open_workspace(SECRETS, tmp_path_factory.mktemp("plan"), request.getfixturevalue("stand_ins"))
        return workspace.plan(SECRETS / "src", []).encode()

    source = tmp_path_factory.mktemp("source")
    for name, text in ({file.name: file.read_text() for file in (SECRETS / "src").iterdir()} | UNPLANNED).items():
        (source / name).write_text(text)
    return kept("replay_secrets", SECRETS, plan), pack(source)
