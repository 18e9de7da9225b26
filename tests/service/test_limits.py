"""Oversized input is refused at the default limits, by processes that may not grow past a cap."""

import gzip
import itertools
import subprocess
import tarfile

import psutil
import pytest

from tests.support.service import POLICYSVC, Service
from tests.support.tfe import case_files

MIB = 2**20
CAP = 1024 * MIB
PLAN, _ = case_files("clean_credentials_from_variables")
CAPPED = ["/bin/sh", "-c", f'ulimit -d {CAP // 1024} && exec "$@"', "capped"]
BOMB = gzip.compress(bytes(16 * MIB)) * 512  # 8 GiB


def archive_bomb(name):
    header = tarfile.TarInfo(name)
    header.size = 8 * 1024 * MIB - 1
    return gzip.compress(header.tobuf()) + BOMB


@pytest.fixture(scope="module")
def capped(tmp_path_factory, tfe):
    with Service(tmp_path_factory.mktemp("capped"), tfe, launcher=CAPPED) as service:
        yield service
        assert "A process died" not in service.log


@pytest.mark.parametrize(
    ("options", "setting"),
    [
        ({"data": BOMB}, "MAX_PLAN_MIB"),
        ({"data": itertools.repeat(bytes(MIB), 260)}, "MAX_PLAN_MIB"),
        ({"files": {"plan": BOMB}}, "MAX_PLAN_MIB"),
        ({"files": {"plan": PLAN, "source": archive_bomb("main.tf")}}, "MAX_SOURCE_MIB"),
    ],
    ids=["gzip bomb", "endless body", "bomb in a form", "archive bomb"],
)
def test_check_refuses(capped, options, setting):
    response = capped.post("/v1/check", **options)
    assert (response.status_code, response.json()["error"]["code"]) == (413, "too_large")
    assert setting in response.text
    assert capped.post("/v1/check", data=PLAN).json()["status"] == "passed"


def test_run_task_refuses_a_bomb_in_the_content_encoding(tfe, capped):
    run = tfe.run(capped, BOMB, faults={"storage/plan": ["gzip"]})
    assert "larger than 256 MiB" in run.result["attributes"]["message"]


def test_declared_size_is_refused_before_the_body_is_sent(capped):
    response = capped.post("/v1/check", headers={"Content-Length": str(2**40)})
    assert response.status_code == 413


def test_run_task_request_is_small(capped):
    assert capped.post("/v1/run-task", data=bytes(2 * MIB)).status_code == 413


def padded(item, mib):
    return PLAN.rstrip()[:-1] + b',"padding":[' + item * (mib * MIB // len(item)) + b"0]}"


@pytest.fixture(scope="module")
def uncapped(tmp_path_factory, tfe):
    with Service(tmp_path_factory.mktemp("uncapped"), tfe, judges=1) as service:
        yield service
        assert "A process died" not in service.log


@pytest.mark.parametrize(
    ("item", "pack"), [(b"{},", bytes), (b"[],", bytes), (b'{"a":0},', bytes), (b"{},", gzip.compress)]
)
def test_plan_that_dwarfs_its_size_is_refused_and_the_judge_goes_on(uncapped, item, pack):
    response = uncapped.post("/v1/check", data=pack(padded(item, 24)))
    assert (response.status_code, response.json()["error"]["code"]) == (413, "too_large")
    assert "16 times its size" in response.text
    assert uncapped.post("/v1/check", data=PLAN).json()["status"] == "passed"


def test_run_task_fails_on_a_plan_that_dwarfs_its_size(tfe, uncapped):
    attributes = tfe.run(uncapped, padded(b"{},", 24)).result["attributes"]
    assert attributes["status"] == "failed"
    assert "16 times its size" in attributes["message"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_large_plan_as_terraform_writes_it_is_judged(uncapped, pack):
    # One wide character makes Python take four bytes for each of the others too.
    item = PLAN.strip() + ',"\N{ROCKET}",'.encode()
    assert uncapped.post("/v1/check", data=pack(padded(item, 24))).json()["status"] == "passed"


def test_opa_inherits_neither_a_memory_limit_nor_the_settings(uncapped):
    assert uncapped.post("/v1/check", data=PLAN).ok
    service = psutil.Process(uncapped.process.pid)
    children = service.children(recursive=True)
    assert {each.rlimit(psutil.RLIMIT_DATA) for each in children} == {service.rlimit(psutil.RLIMIT_DATA)}
    [opa] = [each for each in children if each.name() == "opa"]
    assert uncapped.settings["hmac_key"]
    assert [name for name in opa.environ() if name.startswith("POLICYSVC_")] == []


def test_command_that_meets_the_users_memory_limit_says_so(tmp_path):
    (file := tmp_path / "plan.json").write_bytes(padded(b"{},", 64))
    done = subprocess.run([*CAPPED, *POLICYSVC, "check", file], capture_output=True, text=True)
    assert done.returncode == 2
    assert "does not fit in memory" in done.stderr
