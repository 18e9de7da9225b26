"""`serve` and `simulate` as a newcomer meets them."""

import json
import os
import subprocess

import pytest
from click.testing import CliRunner

from policysvc.cli import main
from policysvc.model.errors import ConfigError
from policysvc.service.settings import Settings, unknown_variables
from tests.support.service import HMAC_KEY, POLICYSVC, Service, free_port
from tests.support.tfe import CASES

FAILING = CASES / "lambda_all_regions"
PASSING = CASES / "lambda_all_regions_fixed"


def simulate(*arguments, input=None, **environment):
    return CliRunner().invoke(main, ["simulate", *map(str, arguments)], input=input, env=environment)


def test_simulate_needs_no_service():
    result = simulate(FAILING / "plan.json", "--source", FAILING / "src")
    assert result.exit_code == 1
    assert result.output.startswith("Run task policysvc: failed")
    assert "name_reused_across_regions" in result.output


def test_simulate_takes_neither_the_receivers_nor_the_sign_in_of_a_real_service():
    # Each of these would stop a service that read it.
    settings = {"POLICYSVC_NOTIFY_TEAM_URL": "not a URL", "POLICYSVC_OIDC_CLIENT_ID": "policysvc"}
    assert simulate(PASSING / "plan.json", **settings).exit_code == 0


def test_simulate_finds_its_address_in_the_services_origins(tmp_path):
    origin = f"http://127.0.0.1:{free_port()}"
    shared = {"POLICYSVC_HMAC_KEY": HMAC_KEY, "POLICYSVC_TFE_ORIGINS": origin}
    with Service(tmp_path, tfe_origins=origin) as service:
        passed = simulate(PASSING / "plan.json", "--url", service.url, "--format=json", **shared)
        unjudged = simulate("-", "--url", f"{service.url}/v1/run-task", input="{}", **shared)
    assert (passed.exit_code, json.loads(passed.output)["attributes"]["status"]) == (0, "passed")
    assert unjudged.exit_code == 2
    assert "not a Terraform plan" in unjudged.output


@pytest.mark.parametrize(
    ("key", "advice"), [(HMAC_KEY, "Restart it with http://127.0.0.1:"), ("other", "differs"), ("", "is not set")]
)
def test_simulate_says_what_the_service_lacks(service, key, advice):
    result = simulate(FAILING / "plan.json", "--url", service.url, "--listen=127.0.0.1:0", POLICYSVC_HMAC_KEY=key)
    assert result.exit_code == 2
    assert advice in result.output


@pytest.mark.parametrize(
    ("host", "settings", "advice"),
    [
        ("0.0.0.0", {}, "Set POLICYSVC_API_TOKEN"),
        ("127.0.0.1", {}, "Choose another --host or --port"),
        ("127.0.0.1", {"POLICYSVC_DATABASE_URL": "mysql://user:hush@127.0.0.1/db"}, "neither a SQLite file"),
        ("127.0.0.1", {"POLICYSVC_CA_BUNDLE": __file__}, "no PEM certificate"),
        ("127.0.0.1", {"POLICYSVC_CONFIG": "absent.hcl"}, "absent.hcl"),
    ],
)
def test_serve_refuses_to_start(service, tmp_path, host, settings, advice):
    result = subprocess.run(
        [*POLICYSVC, "serve", f"--host={host}", f"--port={service.port}"],  # a port that is taken
        env=os.environ | {"POLICYSVC_DATABASE_URL": f"sqlite:///{tmp_path}/db"} | settings,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert result.returncode == 2
    assert advice in result.stderr
    assert "Traceback" not in result.stderr
    assert "hush" not in result.stderr


def test_settings_as_people_type_them():
    settings = Settings.from_environment(
        {
            "POLICYSVC_HMAC_KEY": "hush\r\n",
            "POLICYSVC_TFE_ORIGINS": "https://TFE.example/, http://127.0.0.1:8099,",
            "POLICYSVC_PUBLIC_URL": "https://policy.example/base/",
            "POLICYSVC_PORT": "tcp://10.0.0.1:80",  # Kubernetes sets this for a Service named policysvc
        }
    )
    assert settings.hmac_keys == ("hush",)
    assert settings.tfe_origins == ("https://tfe.example", "http://127.0.0.1:8099")
    assert settings.link("runs") == "https://policy.example/base/runs"
    assert "hush" not in repr(settings)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("POLICYSVC_TFE_ORIGINS", "tfe.example"),
        ("POLICYSVC_TFE_ORIGINS", "https://*.example"),
        ("POLICYSVC_TFE_ORIGINS", "https://tfe.example/api"),
        ("POLICYSVC_PUBLIC_URL", "policy.example"),
        ("POLICYSVC_JUDGES", "0"),
    ],
)
def test_wrong_setting_is_named(name, value):
    with pytest.raises(ConfigError, match=name):
        Settings.from_environment({name: value})


def test_misspelt_settings_are_noticed():
    given = dict.fromkeys(["POLICYSVC_CONFG", "POLICYSVC_HMAC_KEY", "POLICYSVC_MAX_PLAN_MIB", "HOME"], "1")
    assert unknown_variables(given) == ["POLICYSVC_CONFG"]


def test_sync_without_a_token_for_tfe_names_the_settings(service):
    response = service.post("/v1/syncs", json={"organization": "acme"})
    assert response.status_code == 409
    assert "POLICYSVC_TFE_URL and POLICYSVC_TFE_TOKEN" in response.json()["error"]["message"]
