"""No accepted run is lost, whatever dies."""

import os
import signal
import threading

import psutil
import sqlalchemy as sa

from policysvc.service.database.engine import open_database
from policysvc.service.database.tables import jobs
from tests.service.drill.running import drill
from tests.service.drill.tally import FAULTS
from tests.support.postgres import Postgres
from tests.support.service import Service, free_port, wait_until
from tests.support.tfe import callbacks, case_files

PLAN, _ = case_files("clean_credentials_from_variables")


class Gate:
    """A fault that holds one of the service's calls until the test lets it go."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def __call__(self):
        self.reached.set()
        self.opened.wait(60)


def assert_survived(tally):
    assert tally.faults == {kind: [] for kind in FAULTS}
    counts = tally.counts
    assert counts["run tasks"] + counts["pipeline runs"] == 48
    assert (counts["approvals"], counts["races for a name"], counts["plans that every revision denies"]) == (3, 3, 4)
    assert all(counts[each] for each in ("pipeline runs", "syncs", "policy reloads", "calls to TFE that failed"))


def test_drill_on_sqlite(tmp_path):
    assert_survived(drill(tmp_path, f"sqlite:///{tmp_path / 'shared.db'}", 48, lease_seconds=4))


def test_drill_on_postgres(tmp_path):
    with Postgres() as postgres:
        assert_survived(drill(tmp_path, postgres.new_database(), 48, postgres=postgres, lease_seconds=4))


def test_run_that_keeps_killing_its_worker_fails_with_a_reason(tmp_path, tfe):
    with Service(tmp_path, tfe, lease_seconds=1) as service:
        kills = [lambda: os.kill(service.pid("worker"), signal.SIGKILL)] * 10
        run = tfe.run(service, PLAN, faults={"api/plan": kills})
    assert run.result["attributes"]["status"] == "failed"
    assert "4 workers died" in run.result["attributes"]["message"]


def test_sigterm_finishes_the_run_in_hand_and_leaves_no_process(tmp_path, tfe):
    gate = Gate()
    with Service(tmp_path, tfe) as service:
        run = tfe.start(service, PLAN, faults={"api/plan": [gate]})
        assert gate.reached.wait(60)
        processes = psutil.Process(service.process.pid).children(recursive=True)
        service.process.terminate()
        wait_until(lambda: "Draining" in service.log, "the drain")
        wait_until(lambda: not service.port_is_open(), "new connections to be refused", 15)
        gate.opened.set()
        assert service.process.wait(60) == 0
    assert run.result["attributes"]["status"] == "passed"
    wait_until(lambda: not any(map(_is_running, processes)), "every process to go")


def test_killed_service_leaves_no_process(tmp_path):
    with Service(tmp_path) as service:
        processes = psutil.Process(service.process.pid).children(recursive=True)
        service.process.kill()
        assert wait_until(lambda: not any(map(_is_running, processes)), "every process to go")


def test_run_that_outlasts_the_drain_survives_a_restart_and_a_key_rotation(tmp_path, tfe):
    gate = Gate()
    with Service(tmp_path, tfe, drain_seconds=1, lease_seconds=600, max_queue=1) as service:
        run = tfe.start(service, PLAN, faults={"api/plan": [gate]})
        assert gate.reached.wait(60)
        refused = tfe.send(service, tfe.new_run(PLAN))
        assert (refused.status_code, refused.json()["error"]["code"]) == (503, "overloaded")
        assert tfe.send(service, run).status_code == 200  # a redelivery takes no room
    old_key = service.settings["hmac_key"]
    with Service(tmp_path, tfe, hmac_key="newer-key", hmac_key_previous=old_key) as service:
        assert run.ended.wait(60)
    gate.opened.set()
    assert [body["attributes"]["status"] for body in callbacks(run)] == ["passed"]
    with open_database(service.settings["database_url"]).connect() as connection:
        assert connection.execute(sa.select(jobs)).all() == []


def test_database_outage_is_a_503_and_heals(tmp_path, tfe):
    with Postgres() as postgres, Service(tmp_path, tfe, database_url=postgres.new_database()) as service:
        postgres.stop()
        for response in (
            service.get("/readyz"),
            tfe.send(service, tfe.new_run(PLAN)),
            service.post("/v1/check", data=PLAN),
        ):
            assert (response.status_code, response.json()["error"]["code"]) == (503, "database_unavailable")
        assert service.get("/healthz").ok
        assert service.metric("policysvc_database_up") == 0
        postgres.start()
        assert tfe.run(service, PLAN).result["attributes"]["status"] == "passed"


def test_a_service_that_watches_a_folder_checks_without_its_database(tmp_path):
    (config := tmp_path / "policysvc.hcl").write_text("fail_on_unchecked = false\n")
    with Postgres() as postgres, Service(tmp_path, config=config, database_url=postgres.new_database()) as service:
        postgres.stop()
        assert service.post("/v1/check", data=PLAN).json()["status"] == "passed"
        postgres.start()


def test_absent_opa_is_a_503(tmp_path):
    with Service(tmp_path, probe="/healthz", opa_url=f"http://127.0.0.1:{free_port()}") as service:
        for response in (service.get("/readyz"), service.post("/v1/check", data=PLAN)):
            assert (response.status_code, response.json()["error"]["code"]) == (503, "opa_unavailable")


def _is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
