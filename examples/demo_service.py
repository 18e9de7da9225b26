"""`make demo-service`: a service on loopback, filled with simulated runs of the plans in this folder."""

import os
import secrets
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from policysvc.cli import remote
from policysvc.model.errors import CannotJudge
from policysvc.service.tfe import simulation
from policysvc.service.tfe.callback import NOT_JUDGED
from policysvc.service.tfe.simulation import throwaway_service
from policysvc.service.tfe.simulator import Simulator

EXAMPLES = Path(__file__).parent


@dataclass
class Estate:
    """The workspaces of the organization `acme`, in a simulated TFE."""

    tfe: Simulator
    service_url: str
    hmac_key: str

    def run(self, workspace: str, example: str, story: str) -> str:
        """Plans an example, and applies it if it passes. Returns the run's id."""
        run_id = f"run-{secrets.token_hex(8)}"
        status = self._task("post_plan", run_id, workspace, example)
        if status == "passed":
            self._task("post_apply", run_id, workspace, example)
        print(f"  {workspace:13} {status}  {story}", flush=True)
        return run_id

    def approve(self, run_id: str, reason: str) -> None:
        remote.call(self.service_url, "POST", "/v1/approvals", json={"run_id": run_id, "reason": reason})

    def _task(self, stage: str, run_id: str, workspace: str, example: str) -> str:
        run = self.tfe.new_run(
            (EXAMPLES / example / "plan.json").read_bytes(),
            simulation.pack(EXAMPLES / example / "src"),
            stage=stage,
            run_id=run_id,
            organization_name="acme",
            workspace_name=workspace,
        )
        verdict = simulation.play(run, self.service_url, self.hmac_key)["attributes"]
        if verdict["message"].startswith(NOT_JUDGED):
            raise CannotJudge(verdict["message"])
        return str(verdict["status"])


def fill(estate: Estate) -> None:
    estate.run("shop", "shop", "creates a bucket and a queue")
    estate.run("shop-staging", "shop", "wants the names that shop holds")
    refused = estate.run("billing", "billing-renamed", "uses the name of shop's queue in another region")
    estate.approve(refused, "The two queues are unrelated")
    estate.run("billing", "billing-renamed", "makes the same change, with an approval")
    estate.run("clusters", "cluster-aliases-swapped", "has two provider aliases swapped")
    estate.run("functions", "lambda-in-13-regions", "puts one Lambda name in 13 regions")


def main() -> None:
    # The settings of a real service, such as its token or its OPA, must not reach this one.
    for name in [name for name in os.environ if name.startswith("POLICYSVC_")]:
        del os.environ[name]
    os.environ |= {"POLICYSVC_KEEP_PLANS_DAYS": "1", "no_proxy": "127.0.0.1"}
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that these remove the database too
        signal.signal(number, signal.default_int_handler)

    print("Starting a service, and sending it simulated runs:", flush=True)
    hmac_key = secrets.token_hex()
    with Simulator("127.0.0.1", 0) as tfe, throwaway_service(hmac_key, tfe.origin) as url:
        fill(Estate(tfe, url, hmac_key))
        print(f"\nThe console is at {url}\nCtrl-C stops the service and deletes its data.", flush=True)
        signal.pause()


if __name__ == "__main__":
    try:
        with suppress(KeyboardInterrupt):
            main()
    except CannotJudge as error:
        sys.exit(f"error: {error}")
