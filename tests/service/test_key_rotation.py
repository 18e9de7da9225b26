"""Replicas whose keys differ, as they do in the middle of a rotation."""

import json

from policysvc.service.runs.intake import Intake, NewRun
from policysvc.service.runs.judge_client import JudgeClient
from policysvc.service.runs.queue import Queue, encrypt
from policysvc.service.runs.runner import Runner
from policysvc.service.settings import Settings


def test_replica_without_the_new_key_leaves_the_run_to_one_that_has_it(engine, database_url, tfe, tmp_path):
    def work(queue, *keys):
        settings = Settings(database_url, hmac_keys=keys, tfe_origins=tuple(tfe.origins))
        [job] = queue.lease(1)
        Runner(settings, queue, JudgeClient(tmp_path)).run(job)
        return job

    run = tfe.new_run(b"", stage="pre_plan")
    encrypted = encrypt(json.dumps(run.payload).encode(), "new")
    Intake(engine, 1).add(NewRun("id", "org", "workspace", "run", None, "pre_plan", encrypted))
    behind, ahead = Queue(engine, 600), Queue(engine, 600)
    behind.renew([work(behind, "old")])  # a renewal may be under way
    assert (behind.unleased(9), behind.lease(9), behind.backlog()[0]) == ({}, [], 1)
    assert work(ahead, "new", "old").takeovers == 0
    assert run.result["attributes"]["status"] == "passed"
