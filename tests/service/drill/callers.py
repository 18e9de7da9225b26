"""TFE, pipelines and operators, who each try the other replica until one answers."""

import itertools
import json
import secrets
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import requests

from policysvc.service.tfe.task import NOTIFICATION_HEADER, sign
from tests.service.drill.tally import Verdict
from tests.support.service import HMAC_KEY
from tests.support.tfe import outcomes
from tests.support.tfe_facts_api import describe_run

PATIENCE_SECONDS = 600  # as long as TFE waits for a verdict
_OF_A_RUN = ("organization_name", "workspace_id", "workspace_name", "run_id", "run_created_at")


class GaveUp(Exception):
    pass


class Api:
    def __init__(self, replicas):
        self.replicas = replicas
        self.abandoned = threading.Event()
        self._turns = itertools.count()

    def tries(self, what, pause=0.1, first=None):
        """Gives the replicas in turn, until the caller has what it waits for."""
        started = time.monotonic()
        for turn in itertools.count(next(self._turns) if first is None else first):
            yield self.replicas[turn % len(self.replicas)]
            if self.abandoned.wait(pause) or time.monotonic() - started > PATIENCE_SECONDS:
                raise GaveUp(f"Waited in vain for {what}")

    def call(self, method, path, *allowed, first=None, **options):
        """The response has `was_repeated`."""
        for number, replica in enumerate(self.tries(f"{method} {path}", first=first)):
            with suppress(requests.RequestException):
                response = replica.request(method, path, **options)
                response.was_repeated = number > 0
                if response.status_code != 503:
                    break
        if not response.ok and response.status_code not in allowed:
            raise GaveUp(f"{method} {path} answered {response.status_code}: {response.text}")
        return response

    def listed(self, path, key, **filters):
        page = self.call("GET", path, params=filters | {"limit": 1000}).json()
        found = page[key]
        while page.get("next"):
            page = self.call("GET", path + page["next"]).json()
            found += page[key]
        return found


class Tasks:
    """Runs in TFE. Every tenth is delivered twice, as when TFE misses the 200."""

    def __init__(self, tfe, api, tally):
        self.runs = {}
        self._tfe, self._api, self._tally = tfe, api, tally
        self._numbers = itertools.count()

    def workspace(self, organization, name, **fields):
        return self._tfe.api.add_workspace(organization, name, **fields)

    def judge(self, workspace, plan, source=None, first=None):
        run = self._tfe.new_run(plan, source, **workspace.run_fields)
        id, started = run.payload["run_id"], time.monotonic()
        self.runs[id] = run
        describe_run(self._tfe.api, id)
        deliveries = 1 if next(self._numbers) % 10 else 2
        for replica in self._api.tries(f"the verdict of {id}", pause=0, first=first):
            if deliveries:
                with suppress(requests.RequestException):
                    deliveries -= self._tfe.send(replica, run).status_code == 200
            if run.ended.wait(0.1) and not deliveries:
                break
        self._tally.seconds.append(time.monotonic() - started)
        self._tally.count("run tasks")
        rules = frozenset(outcome["tags"]["Rule"][0]["label"] for outcome in outcomes(run) if "Rule" in outcome["tags"])
        return Verdict(id, run.result["attributes"]["status"], rules, run.result["attributes"]["message"])

    def finish(self, run_id, status):
        payload = {field: self.runs[run_id].payload[field] for field in _OF_A_RUN}
        body = json.dumps(payload | {"notifications": [{"run_status": status}]}).encode()
        self._api.call("POST", "/v1/notifications", data=body, headers={NOTIFICATION_HEADER: sign(body, HMAC_KEY)})


class Pipelines:
    def __init__(self, api, tally):
        self.verdicts = {}
        self._api, self._tally = api, tally
        # Not the approver's, who may not approve a run of their own.
        self._token = api.call("POST", "/v1/tokens", json={"name": "ci", "role": "checker"}).json()["token"]

    def judge(self, workspace, plan, first=None):
        id, started = f"job-{secrets.token_hex(8)}", time.monotonic()
        query = {"organization": workspace.organization, "workspace": workspace.name, "run": id}
        response = self._api.call("POST", "/v1/check", params=query, data=plan, token=self._token, first=first)
        self._tally.seconds.append(time.monotonic() - started)
        self._tally.count("pipeline runs")
        report = response.json()
        rules = frozenset(finding["rule"] for finding in report["findings"])
        self.verdicts[id] = Verdict(id, report["status"], rules, " ".join(report["warnings"]), response.was_repeated)
        return self.verdicts[id]

    def finish(self, run_id, status):
        self._api.call("POST", "/v1/run-results", json={"run_id": run_id, "status": status}, token=self._token)


def at_once(callers, workspaces, plans):
    """Each goes to another replica first."""
    with ThreadPoolExecutor() as threads:
        runs = enumerate(zip(callers, workspaces, plans, strict=True))
        started = [threads.submit(caller.judge, *run, first=number) for number, (caller, *run) in runs]
        return [each.result() for each in started]
