import re
import tomllib

import pytest
import yaml

from policysvc import __version__
from policysvc.policy.opa.binary import PACKAGE
from policysvc.policy.opa.servers import MAX_BODY_BYTES
from policysvc.service.access.identity import Grant, Role, scope_of
from policysvc.service.access.people import grants_of
from policysvc.service.settings import Settings
from tests.helm.chart import CHART, EXAMPLES, ROOT, helm, pod_spec, render
from tests.support.programs import PACKAGES

POSTGRES = {"database": {"existingSecret": "database"}}
OIDC = {"issuer": "https://id.example.com:7443/realms/acme", "clientId": "policysvc"}
PUBLIC = {"publicUrl": "https://policy.example.com"}


def _with_role(**entry):
    return PUBLIC | {"oidc": OIDC | {"roles": [{"group": "a", "role": "approver"} | entry]}}


@pytest.mark.parametrize("example", [None, *EXAMPLES])
def test_lints(example):
    done = helm("lint", "--strict", CHART, example=example)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"replicaCount": 2}, "needs PostgreSQL"),
        ({"autoscaling": {"enabled": True}}, "needs PostgreSQL"),
        (POSTGRES | {"autoscaling": {"enabled": True, "minReplicas": 9}}, "above autoscaling.maxReplicas"),
        (POSTGRES | {"autoscaling": {"enabled": True}, "opa": {"resources": None}}, "opa.resources.requests.cpu"),
        (POSTGRES | {"extraEnv": [{"name": "POLICYSVC_DATABASE_URL", "value": "sqlite:///x"}]}, "the chart sets too"),
        ({"ingress": {"enabled": True}}, "Set ingress.host"),
        ({"config": {"hcl": "#", "existingConfigMap": "c"}}, "only one can be read"),
        ({"config": {"existingConfigMap": "c"}, "policySets": {"a": {"configMap": "a", "path": "b"}}}, "cannot write"),
        ({"privateCA": {"configMap": "a", "secret": "b"}}, "in one of them"),
        ({"policySets": {"a": {}}}, "policySets.a needs exactly one"),
        ({"podLabels": {"app.kubernetes.io/name": "x"}}, "selects its pods"),
        (PUBLIC | {"oidc": OIDC}, "partly set up"),
        (_with_role() | {"publicUrl": ""}, "Set publicUrl"),
        (_with_role(workspace=["a"]), "'workspace' not allowed"),
        (_with_role(workspaces=[]), "/oidc/roles/0/workspaces"),
        (_with_role(workspaces=None), "/oidc/roles/0/workspaces"),
        (_with_role(projects=["a,*"]), "/oidc/roles/0/projects/0"),
        (_with_role(group="a: admin; b"), "/oidc/roles/0/group"),
        ({"oidc": {"clientSecret": "hush"}}, "'clientSecret' not allowed"),
        ({"replicas": 2}, "'replicas' not allowed"),
        ({"existingSecret": ""}, "/existingSecret"),
        ({"tfeOrigins": ["tfe.example.com"]}, "/tfeOrigins/0"),
        ({"tfeUrl": "https://user:password@tfe.example.com"}, "/tfeUrl"),
        ({"syncMinutes": -1}, "/syncMinutes"),
        ({"registryOrigins": ["https://modules.example.com/v1"]}, "/registryOrigins/0"),
        ({"extraEnv": [{"name": "POLICYSVC_SYNC_MINUTES", "value": "5"}]}, "the chart sets too"),
        ({"proxy": {"url": "http://user:password@proxy:3128"}}, "/proxy/url"),
        ({"policySets": {"a": {"configMap": "a", "path": "../b"}}}, "/policySets/a/path"),
        ({"extraEnv": [{"name": "POLICYSVC_REPORT_DAYS", "value": 90}]}, "/extraEnv/0/value"),
    ],
)
def test_refuses(values, reason):
    done = helm("template", "policysvc", CHART, values=values)
    assert done.returncode == 1
    assert reason in done.stderr


def test_sqlite_has_a_kept_volume_and_never_two_pods():
    objects = render()
    assert objects["Deployment"]["spec"]["strategy"] == {"type": "Recreate"}
    assert objects["PersistentVolumeClaim"]["metadata"]["annotations"] == {"helm.sh/resource-policy": "keep"}
    assert "PersistentVolumeClaim" not in render(POSTGRES)


def test_opa_listens_only_inside_the_pod_and_is_given_no_secret():
    [opa] = pod_spec(render())["initContainers"]
    assert [arg for arg in opa["args"] if "addr" in arg] == ["--addr=127.0.0.1:8181"]
    assert f"--set=server.decoding.max_length={MAX_BODY_BYTES}" in opa["args"]
    assert opa["restartPolicy"] == "Always"
    assert not opa.keys() & {"ports", "env", "volumeMounts"}


def test_both_root_file_systems_are_read_only():
    spec = pod_spec(render())
    containers = spec["initContainers"] + spec["containers"]
    assert [container["securityContext"]["readOnlyRootFilesystem"] for container in containers] == [True, True]


def test_the_grace_period_follows_the_drain():
    assert pod_spec(render({"drainSeconds": 120}))["terminationGracePeriodSeconds"] == 135


def test_default_egress_reaches_everything_that_the_values_name():
    values = {"tfeOrigins": ["https://tfe.example.com:8443/", "http://storage.example.com"]}
    values |= {"registryOrigins": ["https://modules.example.com:5443"], "tfeUrl": "https://api.example.com:9443"}
    values |= {"oidc": OIDC, "gitOrigins": ["ssh://git.example.com/acme", "ssh://git.example.com:2222/acme/vpc"]}
    [_, rule] = render(values, "production-values.yaml")["NetworkPolicy"]["spec"]["egress"]
    assert [entry["port"] for entry in rule["ports"]] == [443, 5432, 8443, 80, 5443, 22, 2222, 9443, 7443, 3128]


def test_default_egress_needs_no_origin_to_be_named():
    values = {"networkPolicy": {"enabled": True}, "tfeUrl": None, "tfeOrigins": None, "registryOrigins": None}
    values |= {"oidc": None}
    assert render(values)["NetworkPolicy"]["spec"]["egress"][1] == {"ports": [{"port": 443}]}


def _settings(values, **secrets):
    [service] = pod_spec(render(values))["containers"]
    return Settings.from_environment(
        {"POLICYSVC_HMAC_KEY": "from the Secret"}
        | secrets
        | {each["name"]: each["value"] for each in service["env"] if "value" in each}
    )


def test_the_service_gets_its_tfe_and_its_registries():
    registries = ("https://modules.example.com", "https://storage.example.com:8443")
    given, default = _settings({"tfeUrl": "https://tfe.example.com/", "registryOrigins": registries}), _settings({})
    assert (given.tfe_url, given.registry_origins) == ("https://tfe.example.com", registries)
    assert (default.tfe_url, default.registry_origins, default.sync_minutes) == (None, (), 360)


def test_the_service_gets_its_sign_in_settings():
    limits = {"organizations": ["acme"], "workspaces": ["pay-*", "b"], "projects": ["Tom's #1"], "tags": ["env=prod"]}
    roles = [{"group": "acme:Pay Team", "role": "approver"} | limits, {"group": "all", "role": "viewer"}]
    oidc = OIDC | {"roles": roles, "scopes": ["email", "groups"], "groupsClaim": "roles"}
    given = _settings(PUBLIC | {"oidc": oidc, "requireSignIn": True}, POLICYSVC_OIDC_CLIENT_SECRET="hush")
    assert (given.oidc.issuer, given.oidc.client_id) == (OIDC["issuer"], "policysvc")
    assert (given.oidc.scopes, given.oidc.groups_claim) == (("openid", "email", "groups"), "roles")
    grants = grants_of(["acme:Pay Team", "all"], given.oidc.roles)
    assert grants == (Grant(Role.APPROVER, scope_of(limits)), Grant(Role.VIEWER))
    assert (given.require_sign_in, _settings({}).require_sign_in, _settings({}).oidc) == (True, False, None)


def test_the_ingress_exposes_every_path():
    [rule] = render(example="production-values.yaml")["Ingress"]["spec"]["rules"]
    assert [(each["path"], each["pathType"]) for each in rule["http"]["paths"]] == [("/", "Prefix")]


@pytest.mark.parametrize(("given", "minutes"), [(0, 0), (15, 15), (1_000_000, 1_000_000), (None, 360)])
def test_only_zero_turns_syncs_off(given, minutes):
    assert _settings({"syncMinutes": given}).sync_minutes == minutes


@pytest.mark.parametrize(
    "text", ["a = 1\nb = 2", "\ufeffa = 1\r\nb = 2\r\n", "  a = 1\nb = 2\n", 'a = "{{ .x }}"\n---']
)
def test_configuration_stays_text(text):
    rendered = render({"config": {"hcl": text}})["ConfigMap"]["data"]["policysvc.hcl"]
    assert rendered.splitlines() == text.removeprefix("\ufeff").splitlines()


def test_a_digest_pins_the_image():
    digest = "sha256:" + "a" * 64
    assert (
        pod_spec(render({"image": {"digest": digest}}))["containers"][0]["image"] == f"policysvc:{__version__}@{digest}"
    )


def test_the_chart_and_the_image_have_the_opa_that_the_tests_run():
    def version(text):
        return tuple(map(int, re.search(r"opa[:=](\d+)\.(\d+)", text).groups()))

    [sidecar] = pod_spec(render())["initContainers"]
    assert {version(text) for text in (sidecar["image"], (ROOT / "Dockerfile").read_text(), PACKAGE)} == {
        version(PACKAGES["opa"])
    }


def test_the_build_context_holds_everything_that_the_wheel_needs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {
        "pyproject.toml",
        "constraints.txt",
        project["project"]["readme"],
        *wheel["packages"],
        *wheel["force-include"],
    }
    copies = re.findall(r"^COPY (?!--from)(.+) \S+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    assert set(" ".join(copies).split()) == needed
    assert set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)) == needed


def test_the_chart_runs_as_the_images_user():
    context = yaml.safe_load((CHART / "values.yaml").read_text())["podSecurityContext"]
    assert f"USER {context['runAsUser']}:{context['runAsGroup']}" in (ROOT / "Dockerfile").read_text()


def test_plans_are_kept_only_if_asked():
    assert [_settings(values).keep_plans_days for values in ({}, {"keepPlansDays": 30})] == [0, 30]


def test_the_preflight_gets_its_folder_and_an_identity():
    preflight = {
        "enabled": True,
        "volume": {"persistentVolumeClaim": {"claimName": "providers"}},
        "configMap": "blocks",
    }
    objects = render({"preflight": preflight, "serviceAccount": {"labels": {"a": "b"}, "annotations": {"c": "d"}}})
    [container], volumes = pod_spec(objects)["containers"], pod_spec(objects)["volumes"]
    assert {"name": "POLICYSVC_PREFLIGHT_CONFIG", "value": "/opt/preflight/preflight.tf"} in container["env"]
    mounts = {each["mountPath"]: each["name"] for each in container["volumeMounts"] if each.get("readOnly")}
    assert {"name": mounts["/opt/preflight"]} | preflight["volume"] in volumes
    assert {"name": mounts["/opt/preflight/preflight.tf"], "configMap": {"name": "blocks"}} in volumes
    identity = objects["ServiceAccount"]["metadata"]
    assert identity["labels"] == objects["Deployment"]["metadata"]["labels"] | {"a": "b"}
    assert identity["annotations"] == {"c": "d"}
    assert "preflight" not in str(render({"preflight": preflight | {"enabled": False}})).lower()
