"""The targets of providers that are not clouds, in one plan and between workspaces."""

import json

import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.inventory.clouds.registry import worth_keeping
from policysvc.inventory.clouds.tables import checked_declaration
from policysvc.inventory.inventory import Inventory
from policysvc.inventory.views.estate import OtherPlans
from policysvc.model.errors import ConfigError
from policysvc.model.run import Run
from policysvc.policy.configuration.in_force import take_snapshot
from policysvc.providers.declaration import ProviderDeclarations
from policysvc.providers.schema import FOLDER, schema_of
from policysvc.render import report_json
from policysvc.service.hashing import KeyedHash
from policysvc.service.ledger.claims import PlanClaims
from policysvc.service.ledger.entries import synced
from policysvc.terraform.plan.model import PLACEHOLDER, Plan
from tests.support.cases import check_document

NAMESPACE = ("kubernetes_namespace_v1", {"metadata": [{"name": "app"}]})
OBJECTS = {
    "kubernetes": NAMESPACE,
    "helm": ("helm_release", {"name": "app", "namespace": "default"}),
    "kubectl": ("kubectl_manifest", {"name": "app", "kind": "Namespace", "api_version": "v1"}),
    "vault": ("vault_mount", {"path": "app"}),
    "postgresql": ("postgresql_role", {"name": "app"}),
    "github": ("github_repository", {"name": "app"}),
    "gitlab": ("gitlab_topic", {"name": "app"}),
    "oci": ("oci_objectstorage_bucket", {"name": "app", "namespace": "acme"}),
    "acme": ("acme_queue", {"name": "app"}),
}
SECRET = "hunter2hunter2"
ACME = '[target]\nword = "team"\n\n[[target.part]]\narguments = ["team"]\n'


def plan(provider, *settings, each=1):
    """One configuration for each of the settings, with `each` like objects. A dict is an expression."""
    kind, values = OBJECTS[provider]
    configs, blocks, changes = {}, [], []
    for number, given in enumerate(settings):
        key, alias = (f"{provider}.n{number}", f"n{number}") if number else (provider, None)
        expressions = {name: v if "references" in str(v) else {"constant_value": v} for name, v in given.items()}
        configs[key] = {"name": provider, "full_name": f"example.com/a/{provider}", "alias": alias}
        configs[key]["expressions"] = expressions
        for label in (f"r{number}{copy}" for copy in range(each)):
            block = {"address": f"{kind}.{label}", "mode": "managed", "type": kind, "name": label}
            blocks.append(block | {"provider_config_key": key, "expressions": {"name": {"constant_value": "app"}}})
            change = {"actions": ["create"], "before": None, "after": values, "after_unknown": {}}
            changes.append(block | {"provider_name": configs[key]["full_name"], "change": change})
    root = {"resources": blocks, "variables": {"host": {"sensitive": True}, "domain": {}}}
    return {
        "format_version": "1.2",
        "terraform_version": "1.15.5",
        "planned_values": {},
        "variables": {"host": {"value": f"https://{SECRET}.example.com"}, "domain": {"value": "example.com"}},
        "resource_changes": changes,
        "configuration": {"provider_config": configs, "root_module": root},
    }


def inventory(document, environment=None, accounts=None):
    return Inventory(Plan(document), None, load_facts(), accounts, Run(environment=worth_keeping(environment or {})))


def verdict(opa, document, config=None):
    report = check_document(opa, document, config=config).report
    assert SECRET not in json.dumps(report_json.to_json(report))
    if any(finding.rule == "name_collision" for finding in report.findings):
        return "blocks"
    return "unchecked" if any("name_collision" in each.rules for each in report.unchecked) else "passes"


def between(ours, theirs):
    holders = OtherPlans({"theirs": theirs}).matches(ours)["holders"]
    found = [holder for each in holders.values() for holder in each if not holder["other_region"]]
    return "passes" if not found else "unchecked" if found[0]["unknown"] else "blocks"


def acme_config(folder, declaration=None):
    (folder / "facts" / "acme").mkdir(parents=True, exist_ok=True)
    (folder / "facts" / "acme" / "keys.tsv").write_text("type\twhat\tkey\tscope\nacme_queue\tname\tname\taccount\n")
    if declaration:
        (folder / "facts" / "acme" / "provider.toml").write_text(declaration, encoding="utf-8")
    (folder / "policysvc.hcl").write_text('cloud_facts = ["facts"]\n')
    return folder / "policysvc.hcl"


@pytest.mark.parametrize("file", sorted(FOLDER.glob("*/provider.toml")), ids=lambda file: file.parent.name)
def test_our_declarations_fit_their_schema_and_name_real_arguments(file):
    checked_declaration(file)
    target, block = ProviderDeclarations().target(file.parent.name), schema_of(file.parent.name).configuration
    assert [path for path in (target.paths if target else ()) if block.find(path) is None] == []


@pytest.mark.parametrize(
    ("provider", "settings", "environment", "account"),
    [
        ("kubernetes", {"host": "https://K8s.Example.com:443/"}, {}, "k8s.example.com"),
        ("kubernetes", {"host": "https://rancher.example.com/k8s/c-1"}, {}, "rancher.example.com/k8s/c-1"),
        ("kubernetes", {"host": f"https://me:{SECRET}@k8s.example.com?token={SECRET}"}, {}, "k8s.example.com"),
        ("kubernetes", {"host": {"references": ["var.host"]}}, {}, None),
        ("kubernetes", {}, {"KUBE_HOST": "k8s.example.com"}, "k8s.example.com"),
        ("helm", {"kubernetes": {"host": "k8s.example.com"}}, {}, "k8s.example.com"),
        ("vault", {"address": "https://v.example.com:8200", "namespace": "a/b/"}, {}, "v.example.com:8200/a/b"),
        ("vault", {"address": "https://v.example.com"}, {"VAULT_NAMESPACE": "a"}, "v.example.com/a"),
        ("vault", {"address": "https://v.example.com"}, {"VAULT_NAMESPACE": "(hidden)"}, None),
        ("postgresql", {"host": "db.example.com"}, {}, "db.example.com:5432"),
        ("github", {"owner": "Acme", "base_url": "https://api.github.com/"}, {}, "github.com/acme"),
        ("github", {"token": SECRET}, {}, None),
        ("gitlab", {}, {}, "gitlab.com"),
    ],
)
def test_a_target_has_one_spelling_and_no_secret(provider, settings, environment, account):
    found = inventory(plan(provider, settings), environment).providers[0].account
    assert found.value == account
    assert SECRET not in repr(found)


def test_a_workspace_variable_is_kept_without_its_credentials():
    assert worth_keeping({"VAULT_ADDR": f"https://me:{SECRET}@v.example.com"}) == {
        "VAULT_ADDR": "https://v.example.com"
    }


@pytest.mark.parametrize(
    ("provider", "one", "other", "in_one_plan", "between_workspaces"),
    [
        ("kubernetes", {"host": "a.example.com"}, None, "blocks", "blocks"),
        ("kubernetes", {"host": "a.example.com"}, {"host": "b.example.com"}, "passes", "passes"),
        ("kubernetes", {"config_path": "~/.kube/config"}, None, "blocks", "unchecked"),
        ("kubernetes", {"config_context": "blue"}, None, "blocks", "unchecked"),
        ("kubernetes", {"config_context": "blue"}, {"config_context": "green"}, "unchecked", "unchecked"),
        ("kubernetes", {"config_context": "blue"}, {"host": "a.example.com"}, "unchecked", "unchecked"),
        ("kubernetes", {"host": "https://172.16.0.2"}, None, "blocks", "unchecked"),
        ("kubernetes", {"host": "https://kubernetes.default.svc"}, None, "blocks", "unchecked"),
        ("kubernetes", {"host": {"references": ["var.host"]}}, None, "blocks", "unchecked"),
        # These may be "blue.${var.domain}" and "green.${var.domain}".
        ("kubernetes", {"host": {"references": ["var.domain"]}}, None, "unchecked", "unchecked"),
        ("helm", {"kubernetes": {"references": ["var.domain"]}}, None, "unchecked", "unchecked"),
        ("postgresql", {"host": "localhost"}, {"host": "localhost", "port": 5432}, "blocks", "unchecked"),
        ("postgresql", {"host": "localhost"}, {"host": "localhost", "port": 5433}, "unchecked", "unchecked"),
        ("vault", {"namespace": "a"}, {"namespace": "b"}, "passes", "passes"),
        ("vault", {"namespace": "a"}, None, "blocks", "unchecked"),
        ("github", {"token": SECRET}, {"token": SECRET[::-1]}, "unchecked", "unchecked"),
        ("oci", {"tenancy_ocid": "ocid1.a"}, None, "blocks", "unchecked"),
        ("oci", {"tenancy_ocid": "ocid1.a", "region": "uk-london-1"}, None, "blocks", "blocks"),
        ("oci", {"tenancy_ocid": "ocid1.a"}, {"tenancy_ocid": "ocid1.b"}, "passes", "passes"),
    ],
)
def test_two_configurations_with_one_name(opa, provider, one, other, in_one_plan, between_workspaces):
    """None stands for the same settings again."""
    other = other or one
    assert verdict(opa, plan(provider, one, other)) == in_one_plan
    assert between(inventory(plan(provider, one)), inventory(plan(provider, other))) == between_workspaces


def test_an_account_mapping_says_which_cluster_a_context_is():
    local, named = plan("kubernetes", {"config_context": "blue"}), plan("kubernetes", {"host": "a.example.com"})
    assert between(inventory(local, accounts={"kubernetes": "a.example.com"}), inventory(named)) == "blocks"
    assert between(inventory(local, accounts={"kubernetes": "b.example.com"}), inventory(named)) == "passes"


def test_state_alone_shows_no_default_target():
    document = plan("gitlab", {})
    del document["configuration"]
    assert inventory(document).resources[0].provider.account.value is None


def entries(document):
    return PlanClaims(inventory(document), "acme", KeyedHash(b"key")).held("run")


def test_a_sync_keeps_the_namespace_that_only_the_plan_showed():
    document = plan("vault", {"address": "https://v.example.com", "namespace": "team"})
    planned = entries(document)
    del document["configuration"]
    [entry] = synced(planned, entries(document), {}, (), 0)
    assert (entry.account, entry.parent) == ("v.example.com", "team")


def test_the_ledger_holds_no_sensitive_parent_in_its_usual_form():
    document = plan("vault", {"address": "https://v.example.com"})
    change = document["resource_changes"][0]["change"]
    change |= {"after": {"path": "app", "namespace": f"{SECRET}/"}, "after_sensitive": {"namespace": True}}
    [entry] = entries(document)
    assert entry.name == "app"
    assert SECRET not in repr(entry)


def test_a_manifest_that_the_apply_will_settle_is_unchecked(opa):
    document = plan("kubectl", {}, each=2)
    unknown = dict.fromkeys(("yaml_body", "name", "namespace", "kind", "api_version"), True)
    document["resource_changes"][0]["change"] |= {"after": {}, "after_unknown": unknown}
    document["configuration"]["root_module"]["resources"][0]["expressions"] = {"yaml_body": {"references": ["local.a"]}}
    assert verdict(opa, document) == "unchecked"


def test_without_a_declaration_a_configuration_is_one_target(opa, tmp_path):
    config = acme_config(tmp_path)
    assert verdict(opa, plan("acme", {"team": "a"}, each=2), config) == "blocks"
    assert verdict(opa, plan("acme", {"team": "a"}, {"team": "b"}), config) == "unchecked"


def test_a_users_declaration_tells_targets_apart_and_gives_the_word(opa, tmp_path):
    config = acme_config(tmp_path, "\ufeff" + ACME.replace("\n", "\r\n"))
    assert verdict(opa, plan("acme", {"team": "a"}, {"team": "b"}), config) == "passes"
    [finding] = check_document(opa, plan("acme", {"team": "a"}, {"team": "a"}), config=config).report.findings
    assert "must be unique in their team" in finding.message


def test_a_users_declaration_counts_in_the_revision_and_in_reloading(tmp_path):
    config = acme_config(tmp_path, ACME)
    revision, snapshot = load_facts([tmp_path / "facts"]).revision, take_snapshot(config)
    (tmp_path / "facts" / "acme" / "provider.toml").write_text(ACME.replace('"team"]', '"project"]'))
    assert load_facts([tmp_path / "facts"]).revision != revision
    assert take_snapshot(config) != snapshot


@pytest.mark.parametrize(
    ("declaration", "error"),
    [
        ("[target", "cannot be read as TOML"),
        (ACME.replace("arguments", "argument"), "target.part"),
        (ACME + 'ignore = "("', "not a regular expression"),
        (ACME + 'variables = ["ACME_TEAM"]', "ACME_TEAM is never read"),
        ('[target]\nlike = "kubernets"', "target.like must name"),
    ],
)
def test_a_faulty_declaration_is_refused(tmp_path, declaration, error):
    acme_config(tmp_path, declaration)
    with pytest.raises(ConfigError, match=f"provider.toml.*{error}"):
        load_facts([tmp_path / "facts"])


@pytest.mark.parametrize("stand_in", [PLACEHOLDER, None])
def test_a_name_that_a_sanitized_plan_withholds_is_unknown(opa, stand_in):
    document = plan("helm", {}, each=2)
    for number, (entry, block) in enumerate(
        zip(document["resource_changes"], document["configuration"]["root_module"]["resources"], strict=True)
    ):
        entry["change"] |= {"after": {"name": stand_in, "namespace": "a"}, "after_sensitive": {"name": True}}
        block["expressions"] = {"name": {"references": [f"var.name{number}"]}}
        document["variables"][f"name{number}"] = {"value": stand_in}
    report = check_document(opa, document).report
    assert list(report.findings) == []
    assert {each.address for each in report.unchecked} == {
        "helm_release.r00",
        "helm_release.r01",
    }


@pytest.mark.parametrize("host", [PLACEHOLDER, {"references": ["var.host"]}])
def test_a_placeholder_is_no_target(host):
    document = plan("kubernetes", {"host": host})
    document["variables"]["host"]["value"] = PLACEHOLDER
    assert inventory(document).providers[0].account.value is None
