import re

from tests.service.registry.site_files import MAIN, MODULE, NAME, site
from tests.support.service import Service
from tests.support.tfe_api import TFE_TOKEN

READ = f"Modules that were fetched: localterraform.com/{NAME} 1.2.0 for module.dr and module.primary."


def check(service, plan, archive):
    return service.post("/v1/check", files={"plan": plan, "source": archive}).json()


def test_a_fault_in_a_private_module_blocks_and_its_twin_passes(tfe, registry, database_url, tmp_path):
    registry.publish(NAME, "1.2.0", {"main.tf": MODULE})
    with Service(tmp_path, tfe, database_url=database_url, tfe_token=TFE_TOKEN, tfe_url=tfe.origins[0]) as service:

        def run(name):
            workspace = tfe.api.add_workspace("acme", f"{name}-{len(tfe.api.workspaces)}")
            return tfe.run(service, *site(name), is_speculative=True, **workspace.run_fields)

        tfe.api.faults["/versions"] = [503] * 50
        during_outage = run("faulty")
        checked_in_outage = check(service, *site("faulty"))
        tfe.api.faults.clear()
        faulty, correct = run("faulty"), run("correct")
        faulty_report, correct_report = check(service, *site("faulty")), check(service, *site("correct"))

    statuses = [each.result["attributes"]["status"] for each in (during_outage, faulty, correct)]
    assert statuses == ["failed", "failed", "passed"]
    for text in (during_outage.result["attributes"]["message"], checked_in_outage["error"]["message"]):
        assert re.search(r"source of module\.\w+ could not be fetched: .*HTTP 503; a new run", text)
    assert checked_in_outage["error"]["code"] == "source_missing"
    assert "unchecked" not in correct.result["attributes"]["message"]

    (finding,) = faulty_report["findings"]
    assert (finding["rule"], finding["addresses"][0]) == ("cross_region_reference", "module.dr.aws_rds_cluster.this")
    assert finding["location"] == {"file": "main.tf", "line": MAIN.split("\n").index('module "dr" {') + 1}
    assert (faulty_report["status"], faulty_report["unchecked"], faulty_report["warnings"]) == ("failed", [], [READ])
    assert (correct_report["status"], correct_report["findings"], correct_report["unchecked"]) == ("passed", [], [])

    downloads = registry.requests("/v1/archives/")
    assert len(downloads) == 2  # the worker and the HTTP process each keep what they fetched
    assert {each.authorization for each in downloads} == {None}
    assert not any(secret in service.log for secret in (TFE_TOKEN, downloads[0].path))
