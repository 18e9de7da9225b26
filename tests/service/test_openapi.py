"""The OpenAPI document describes every route, and every reply conforms to it."""

import re
import subprocess
import sys

import schemathesis

from policysvc.inventory.views.estate import State
from policysvc.render.formats import FORMATS
from policysvc.service.openapi import api_document
from policysvc.service.settings import Settings
from policysvc.service.tfe.task import NOTIFICATION_HEADER, RUN_TASK_HEADER
from policysvc.service.web.app import create_app
from tests.support.service import API_TOKEN
from tests.support.tfe import case_files

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_document_lists_every_route_and_format(service, tmp_path):
    paths = service.get("/openapi.json").json()["paths"]
    app = create_app(Settings(f"sqlite:///{tmp_path}/db"), tmp_path)
    documented = {(method.upper(), path) for path in paths for method in paths[path]}
    served = {
        (method, re.sub(r"<(?:.*?:)?(\w+)>", r"{\1}", rule.rule))
        for rule in app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
    }
    # Most of the console's pages and forms are no part of the API.
    assert {route for route in served if route[1].startswith("/v1/")} <= documented <= served
    assert set(paths["/v1/check"]["post"]["parameters"][0]["schema"]["enum"]) == set(FORMATS)


def test_document_agrees_with_the_code_on_headers_and_states():
    document = api_document()
    signed = [
        document["paths"][path]["post"]["parameters"][0]["name"] for path in ("/v1/run-task", "/v1/notifications")
    ]
    assert signed == [RUN_TASK_HEADER, NOTIFICATION_HEADER]
    assert set(document["components"]["schemas"]["LedgerEntry"]["properties"]["state"]["enum"]) == {*State, "lapsed"}


def test_real_report_conforms(service):
    plan, source = case_files("lambda_all_regions")
    schema = schemathesis.openapi.from_dict(service.get("/openapi.json").json())
    schema.validate()
    response = service.post("/v1/check?fail=true", files={"plan": plan, "source": source})
    assert schema["/v1/check"]["POST"].is_valid_response(response)
    described = api_document()["components"]["schemas"]["Finding"]["properties"]
    assert response.json()["findings"][0].keys() - described.keys() == set()


def test_schemathesis_finds_nothing(tfe, service, tmp_path):
    tfe.run(service, case_files("lambda_all_regions")[0])  # so that the lists are not empty
    options = [f"--checks={CHECKS}", "--phases=examples,fuzzing", "--max-examples=15", "--generation-deterministic"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json", *options]
    result = subprocess.run(
        [*command, "--suppress-health-check=all", f"--header=Authorization: Bearer {API_TOKEN}"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"Tested: [1-9]\d", result.stdout)
