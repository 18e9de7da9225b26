"""Which repositories a caller can have read, and which commit of them is believed."""

import json
import time

import pytest

from policysvc.model.run import Run, SourceMissing
from policysvc.pipeline import Checker
from policysvc.render.report_json import to_json
from policysvc.service.modules import cache
from tests.service.registry.test_git import FAULT, FILES, MENDED, Worker
from tests.support.git_server import GitServer
from tests.support.registry import tar_gz


@pytest.fixture
def server(tmp_path):
    with GitServer(tmp_path / "git") as running:
        yield running


@pytest.mark.parametrize(
    ("path", "is_fetched"),
    [
        *((path, True) for path in ("/acme", "/Acme/", "/acme/site", "/acme/site.git")),
        *((path, False) for path in ("/ac", "/other", "/acme/si", "/acme/site/more")),
    ],
)
def test_an_origin_may_be_narrowed_to_an_owner_or_a_repository(server, opa, path, is_fetched):
    server.commit(FILES, repository="acme/site.git")
    # Neither another port nor another host counts, though one begins as this server's does.
    origins = f"{server.origin[:-1]} https://127.0.0.1/acme {server.origin}{path}"
    findings = Worker(server, opa, git_origins=origins).judge("git::{}/acme/site.git?ref=v1")
    assert (findings, bool(server.requests)) == ((FAULT, True) if is_fetched else ([], False))


@pytest.mark.parametrize(
    ("files", "module", "is_read"),
    [
        ({}, {}, False),
        ({"main.tf": "locals { a = 1 }"}, {}, False),
        ({"main.tf": "variable ="}, {"variables": {"guessed": {}}}, False),
        ({"main.tf": 'variable "known" {}'}, {"variables": {"known": {}}}, True),
    ],
)
def test_a_repository_is_read_only_if_it_shares_a_block_with_the_plan(server, opa, files, module, is_read):
    server.commit(files | {"region.txt": "eu-west-1"})
    address = f"git::{server.origin}/site.git"
    main = f"""
        module "notes" {{ source = "{address}" }}
        locals {{ region = file(".terraform/modules/notes/region.txt") }}
        provider "aws" {{
          alias  = "frankfurt"
          region = local.region
        }}
    """
    provider = {"name": "aws", "alias": "frankfurt", "expressions": {"region": {"references": ["local.region"]}}}
    configuration = {
        "provider_config": {"aws.frankfurt": provider},
        "root_module": {"module_calls": {"notes": {"source": address, "module": module}}},
    }
    document = {"format_version": "1.2", "planned_values": {}, "configuration": configuration}
    plan, source = Worker(server, opa).read(json.dumps(document).encode(), tar_gz({"main.tf": main}))
    report = Checker(opa).check(plan, source, Run()).report
    assert ("eu-west-1" in json.dumps(to_json(report)), source.failed_downloads) == (is_read, {})


@pytest.mark.parametrize("moves_back", [True, False])
def test_a_ref_that_moved_back_is_in_doubt_however_long_ago_it_was_seen(server, opa, monkeypatch, moves_back):
    monkeypatch.setattr(cache, "KEEP_SECONDS", 0)
    worker = Worker(server, opa)
    mended = server.commit(MENDED, date="2020-01-01T00:00:00Z" if moves_back else "2022-01-01T00:00:00Z")
    server.commit(FILES, date="2021-01-01T00:00:00Z")
    assert worker.judge(planned_at=time.time()) == FAULT
    planned_at = time.time()
    server.git("tag", "-f", "v1", mended)
    if moves_back:
        with pytest.raises(SourceMissing, match="may have moved"):
            worker.judge(planned_at=planned_at)
    assert worker.judge(planned_at=time.time()) == []
