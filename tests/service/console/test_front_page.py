import time

from tests.service.console.sites import CLASH, section, words


def test_without_runs_it_says_what_to_do_first(site):
    assert "policysvc tfe setup" in words(site.page("/"))
    site.task("app")
    assert words(site.page("/")).startswith("No workspace in your scope is blocked")


def test_only_the_latest_verdict_that_decides_an_apply_counts(site):
    for workspace, later in {
        "mended": {},
        "MENDED-in-other-case": {"workspace": "mended-in-other-case"},
        "renamed": {"workspace": "new-name"},
        "speculative": {"speculative": True},
        "pre-plan": {"stage": "pre_plan"},
        "post-apply": {"stage": "post_apply"},
        "running": {"status": "running"},
    }.items():
        site.store(workspace, workspace, "failed", workspace_id=f"ws-{workspace}")
        site.store("later", **{"workspace": workspace, "workspace_id": f"ws-{workspace}"} | later)
    site.store("pull-request", "other", "failed", speculative=True)
    site.store("namesake", "running", organization="elsewhere")
    assert sorted(site.run_ids(status="blocked")) == ["post-apply", "pre-plan", "running", "speculative"]
    assert words(site.page("/")).startswith("4 workspaces in your scope are blocked")


def test_rules_are_counted_only_where_they_block(site):
    site.task("real", CLASH)
    site.task("broken", b"not a plan")
    site.store("run-1", "one", "failed", {"name_collision": True, "required_tags": False})
    site.store("run-2", "two", "failed", {"required_tags": True})
    page = site.page("/")
    assert "4 blocked 0 failed, but advisory 1 could not be judged" in section(page, "period")
    assert "name_collision 2 blocked required_tags 1 blocked" in section(page, "period")
    assert "broken" in section(page, "unjudged")
    assert site.run_ids(status="blocked", rule="required_tags") == ["run-2"]
    assert site.listed("/v1/runs", "runs", run_id="run-1")[0]["blocking_rules"] == ["name_collision"]


def test_advisory_tasks_and_deleted_workspaces_are_not_blocked(site):
    for level in ("advisory", "mandatory"):
        site.task(level, CLASH, task_result_enforcement_level=level)
    site.store("run-1", "switched", "failed")
    site.store("run-2", "switched", "failed", advisory=True)
    for workspace in ("released", "revived"):
        site.store(workspace, workspace, "failed", created_at=time.time() - 5)
        body = {"organization": site.organization, "workspace": workspace, "reason": "Deleted"}
        assert site.service.post("/v1/ledger/releases", json=body).ok
    site.store("again", "revived", "failed", created_at=time.time() + 1)

    def workspaces(status):
        return sorted(run["workspace"] for run in site.listed("/v1/runs", "runs", status=status))

    assert workspaces("blocked") == ["mandatory", "revived"]
    assert workspaces("advisory") == ["advisory", "switched"]
    assert workspaces("stopped") == ["mandatory", "released", "revived", "revived", "switched"]


def test_a_cut_list_says_so(site):
    for number in range(12):
        site.store(f"run-{number}", f"app{number}", "failed")
    assert "10 of 12 are shown" in section(site.page("/"), "blocked")


def test_no_page_shows_what_is_out_of_reach(site):
    failed = site.task("hidden", CLASH)
    assert site.service.post("/v1/approvals", json={"run_id": failed, "reason": "Agreed"}).ok
    site.store("run-1", "hidden", "failed", error="No plan.", delivery="refused", speculative=True)
    site.hold("hidden", "hidden-bucket")
    site.hold("own", "own-bucket")
    narrow = site.token("viewer", workspaces=["own"])
    for path in ("/", "/runs", "/names", "/workspaces", "/approvals", "/audit", "/runs?name=bucket"):
        assert "hidden" in words(site.page(path)), path
        assert "hidden" not in words(site.page(path, narrow)), path
