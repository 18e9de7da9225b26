"""Oversized input is refused at the default limits, by processes that may not grow past a cap."""

import gzip
import itertools
import tarfile

import pytest

from tests.support.service import Service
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
