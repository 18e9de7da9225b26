"""How soon TFE gets its 200 in a burst, while a large plan is being judged: `python -m benchmarks.intake`."""

import json
import os
import selectors
import socket
import statistics
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import click

from benchmarks.plans import grown_plan
from policysvc.service.tfe.simulator import SimulatedRun
from policysvc.service.tfe.task import RUN_TASK_HEADER, sign
from tests.service.test_fairness import CONFIG, SLOW_POLICY, Gate, of
from tests.support.policy_listener import PolicyListener
from tests.support.postgres import Postgres
from tests.support.programs import put_on_path
from tests.support.service import HMAC_KEY, Service, wait_until
from tests.support.tfe import Tfe, callbacks, case_files


def raw_request(run: SimulatedRun) -> bytes:
    body = json.dumps(run.payload).encode()
    head = f"POST /v1/run-task HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(body)}\r\n"
    return f"{head}{RUN_TASK_HEADER}: {sign(body, HMAC_KEY)}\r\n\r\n".encode() + body


def burst(port: int, requests: list[bytes]) -> list[float]:
    """Milliseconds from the start of the burst to each 200. Bare sockets leave the CPU to the service."""
    times = []
    with selectors.DefaultSelector() as selector, ExitStack() as sockets:
        started = time.perf_counter()
        for request in requests:
            connection = sockets.enter_context(socket.create_connection(("127.0.0.1", port)))
            connection.sendall(request)
            selector.register(connection, selectors.EVENT_READ, connection)
        while selector.get_map():
            for key, _ in selector.select():
                reply = key.data.recv(4096)
                times.append((time.perf_counter() - started) * 1000)
                assert reply.startswith(b"HTTP/1.1 200"), reply
                selector.unregister(key.data)
    return times


def while_recording(tfe: Tfe, service: Service, plan: bytes) -> None:
    """Takes one run through its stages, each of which writes its names, and sends other runs all the while."""
    first = tfe.new_run(plan).payload
    for stage in ("post_plan", "pre_apply", "post_apply"):
        large = tfe.start(service, plan, stage=stage, run_id=first["run_id"], run_created_at=first["run_created_at"])
        times = []
        while not large.ended.wait(0.1):
            times += burst(service.port, [raw_request(tfe.new_run(b"", stage="pre_plan", workspace_name="other"))])
        assert large.result and large.result["attributes"]["status"] == "passed", large.result
        click.echo(f"{stage}: {summary(times)}")


def behind(obstacle: str, folder: Path, tfe: Tfe, settings: dict[str, str]) -> None:
    """Times five small runs, from the request to the verdict, while 16 others are held up."""
    (plan, source), gate = case_files("clean_credentials_from_variables"), Gate()
    with PolicyListener() as listener:
        listener.hold = lambda _: gate()
        (folder / "slow").mkdir(parents=True)
        (folder / "slow/main.rego").write_text(SLOW_POLICY.replace("URL", listener.url))
        (config := folder / "policysvc.hcl").write_text(CONFIG)
        faults = {
            "stalled downloads": {"storage/source": gate},
            "refused callbacks": {"api/callback": lambda: None if gate.opened.is_set() else 503},
        }.get(obstacle, {})
        with Service(folder, tfe, judges=2, config=config, **settings) as service:
            fields = of("one" if faults else "slow-one")
            others = [
                tfe.start(service, plan, source, {step: [fault] * 99 for step, fault in faults.items()}, **fields)
                for _ in range(16)
            ]
            wait_until(lambda: len(gate.callers) >= 2 or all(map(callbacks, others)), "the others to be held up")
            answers, verdicts = [], []
            for _ in range(5):
                run, started = tfe.new_run(plan, source, **of("quick")), time.perf_counter()
                answers += burst(service.port, [raw_request(run)])
                assert run.ended.wait(120)
                verdicts.append(time.perf_counter() - started)
                assert run.result["attributes"]["status"] == "passed", run.result
            assert not any(run.ended.is_set() for run in others)
            gate.opened.set()
    click.echo(
        f"{obstacle}: verdict p50 {statistics.median(verdicts):.2f} s, max {max(verdicts):.2f} s; "
        f"slowest 200 {max(answers):.0f} ms; load {os.getloadavg()[0]:.1f}"
    )


def summary(times: list[float]) -> str:
    p99 = statistics.quantiles(times, n=100, method="inclusive")[98]
    return f"{len(times)} requests: p50 {statistics.median(times):.0f} ms, p99 {p99:.0f} ms, max {max(times):.0f} ms"


@click.command()
@click.option("--bursts", default=20, show_default=True)
@click.option("--size", default=50, show_default=True, help="Runs in a burst.")
@click.option("--resources", default=10_000, show_default=True, help="In the plan that is judged meanwhile.")
@click.option("--postgres", is_flag=True, help="Use PostgreSQL, not SQLite.")
@click.option("--recording", is_flag=True, help="Send runs one by one while the large plan's names are recorded.")
@click.option("--held-up", is_flag=True, help="Time small runs while others are held up in each of three ways.")
def main(bursts: int, size: int, resources: int, postgres: bool, recording: bool, held_up: bool) -> None:
    put_on_path("opa")
    large = json.dumps(grown_plan(resources)).encode()
    small, _ = case_files("clean_credentials_from_variables")
    times = []
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        settings = {"database_url": stack.enter_context(Postgres()).new_database()} if postgres else {}
        tfe = stack.enter_context(Tfe())
        if held_up:
            for obstacle in ("stalled downloads", "refused callbacks", "slow policies"):
                behind(obstacle, folder / obstacle.replace(" ", "-"), tfe, settings)
            return
        service = stack.enter_context(Service(folder, tfe, judges=2, tfe_withholds_source=True, **settings))
        if recording:
            while_recording(tfe, service, large)
            return
        for _ in range(bursts):
            runs = [tfe.new_run(small, is_speculative=True) for _ in range(size)]
            requests = [raw_request(run) for run in runs]
            downloaded = threading.Event()
            slow = tfe.start(service, large, is_speculative=True, faults={"storage/plan": [downloaded.set]})
            downloaded.wait()
            time.sleep(0.15)  # for the plan to reach its judge
            times += burst(service.port, requests)
            assert not slow.ended.is_set(), "The large plan was judged before the burst ended. Raise --resources."
            assert all(run.ended.wait(120) for run in [slow, *runs])
    click.echo(summary(times))


if __name__ == "__main__":
    main()
