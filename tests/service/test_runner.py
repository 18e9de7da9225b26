"""What the runner does as time passes and judges die."""

import json
import threading
from dataclasses import replace

import pytest

from policysvc.service.database.engine import open_database
from policysvc.service.database.migrate import migrate
from policysvc.service.runs.history import History
from policysvc.service.runs.intake import Intake, NewRun
from policysvc.service.runs.judge_client import WORK_SOCKET, JudgeClient, listen
from policysvc.service.runs.judging import MAX_JUDGE_DEATHS
from policysvc.service.runs.queue import Queue, encrypt
from policysvc.service.runs.runner import Runner
from policysvc.service.settings import Settings
from tests.support.service import wait_until
from tests.support.tfe import callbacks


@pytest.fixture
def take(tmp_path_factory, tfe):
    """Queues a run and has a runner take it. Returns the run's row."""
    folder = tmp_path_factory.mktemp("runner")
    settings = Settings(f"sqlite:///{folder / 'db'}", hmac_keys=("key",), tfe_origins=tuple(tfe.origins))
    engine = open_database(settings.database_url)
    migrate(engine)
    queue = Queue(engine, 600)

    def take(run, key="key", age=0):
        encrypted = encrypt(json.dumps(run.payload).encode(), key)
        Intake(engine, 1).add(NewRun("id", "org", "workspace", "run", None, "post_plan", encrypted))
        [job] = queue.lease(1)
        Runner(settings, queue, JudgeClient(folder), progress_seconds=0.05).run(replace(job, age=age))
        assert queue.backlog()[0] == 0
        return History(engine, 1).run(job.report_key)

    take.folder = folder
    return take


def test_long_work_sends_running_before_the_verdict(tfe, take):
    run = tfe.new_run(b"")
    run.faults["api/plan"] = [lambda: wait_until(lambda: callbacks(run), "progress") and 404]
    take(run)
    *progress, last = [body["attributes"]["status"] for body in callbacks(run)]
    assert (set(progress), last) == ({"running"}, "failed")


def test_retries_end_while_the_token_can_still_say_why(tfe, take):
    run = tfe.new_run(b"", faults={"api/plan": [204] * 100})
    assert take(run, age=479)["delivery"] == "delivered"
    assert "TFE does not have it yet (HTTP 204)" in run.result["attributes"]["message"]


def test_run_that_waited_too_long_fails_without_a_download(tfe, take):
    run = tfe.new_run(b"")
    assert "waited too long" in take(run, age=3600)["error"]
    assert [call.step for call in run.calls] == ["api/callback"]


def test_plan_that_keeps_killing_its_judge_fails_with_a_reason(tfe, take):
    with listen(take.folder, WORK_SOCKET) as listener:
        dying = threading.Thread(target=lambda: [listener.accept()[0].close() for _ in range(MAX_JUDGE_DEATHS)])
        dying.start()
        row = take(tfe.new_run(b"{}"))
        dying.join()
    assert (row["status"], row["delivery"]) == ("failed", "delivered")
    assert "lack of memory" in row["error"]


def test_run_whose_key_is_gone_ends_when_its_token_has_expired(tfe, take):
    row = take(tfe.new_run(b""), key="removed", age=3600)
    assert (row["status"], row["delivery"]) == ("failed", "undecryptable")
