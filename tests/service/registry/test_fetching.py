import io
import threading
import zipfile

import pytest

from policysvc.model.limits import MIB, Limits
from policysvc.model.run import Run
from policysvc.pipeline import Checker
from policysvc.service.modules import cache as module_cache
from policysvc.service.modules import downloads as module_downloads
from policysvc.service.modules import registry as protocol
from policysvc.service.settings import Settings
from policysvc.terraform.plan.read import read_plan
from policysvc.terraform.source.packages import Package
from tests.service.registry.reading import SourceReader
from tests.service.registry.site_files import KEY_LOCAL, MODULE, NAME, site
from tests.support.registry import Registry, tar_gz
from tests.support.tfe import Tfe
from tests.support.tfe_api import TFE_TOKEN

FILES = {"main.tf": MODULE}
WITHOUT_KEY = {"main.tf": MODULE.replace(KEY_LOCAL, "kms_key_arn = null")}
FAULT = ["cross_region_reference"]


@pytest.fixture(scope="module")
def other_server():
    with Tfe() as stand_in:
        yield stand_in


@pytest.fixture
def other(other_server):
    other_server.api.requests.clear()
    return Registry(other_server, needs_token=False)


class Judged:
    def __init__(self, report, notes):
        self.findings, self.notes = report.findings, " ".join(notes)
        self.rules = [finding.rule for finding in report.findings]
        self.reasons = " ".join(entry.reason for entry in report.unchecked)


@pytest.fixture
def judge(opa, tfe):
    """Calls with the same settings share a reader, as the runs of one worker do."""
    readers = {}

    def judge(files, **settings):
        given = {"tfe_origins": ",".join(tfe.origins), "tfe_token": TFE_TOKEN} | settings
        read = Settings.from_environment({f"POLICYSVC_{name.upper()}": value for name, value in given.items()})
        plan = read_plan(io.BytesIO(files[0]), Limits())
        source, notes = readers.setdefault(read, SourceReader(read)).read(files[1], "", plan, tfe.origins[0])
        return Judged(Checker(opa).check(plan, source, Run()).report, notes)

    return judge


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def test_tfe_is_also_known_by_its_own_host(judge, registry):
    registry.publish(NAME, "v1.2.0", FILES)
    assert judge(site(source=f"{registry.host}/{NAME}")).rules == FAULT


@pytest.mark.parametrize(
    ("location", "files", "query"),
    [
        ("{storage}{path}?archive=tar.gz", FILES, {}),
        ("{path}?archive=tgz&signature=a%2Fb", FILES, {"signature": "a/b"}),
        ("../../../../../../../..{path}//inner?archive=tgz", {"inner/main.tf": MODULE}, {}),
        ("http::{storage}{path}//*?checksum=md5:00", {"site-1.2.0/main.tf": MODULE}, {}),
        ("{storage}{path}//a/b?archive=zip", zipped({"a/b/main.tf": MODULE}), {}),
    ],
    ids=["absolute", "rooted", "relative", "forced", "zip"],
)
@pytest.mark.parametrize("in_body", [False, True])
def test_forms_of_a_download_location(judge, registry, location, files, query, in_body):
    registry.publish(NAME, "1.2.0", files, location, in_body=in_body)
    assert judge(site()).rules == FAULT
    assert [request.query for request in registry.requests("/v1/archives/")] == [query]


@pytest.mark.parametrize(
    ("location", "files", "reason"),
    [
        ("git::{storage}/site.git?ref=hunter2", FILES, "is not in POLICYSVC_GIT_ORIGINS"),
        ("s3::{storage}{path}", FILES, "neither git nor plain HTTP"),
        ("http://[hunter2", FILES, "neither git nor plain HTTP"),
        ("", FILES, "did not say where version 1.2.0 is"),
        ("{storage}{path}//absent", FILES, "lacks the folder that its registry names"),
        ("{storage}{path}", b"<html>", "not a sound tar.gz or zip archive"),
        ("{storage}{path}", zipped(FILES)[:-30], "not a sound tar.gz or zip archive"),
        ("{storage}{path}", {"../main.tf": MODULE}, "not a sound tar.gz or zip archive"),
        ("{storage}{path}", {"README.md": ""}, "has the plan's blocks"),
        ("{storage}/v1/archives/hunter2", FILES, "HTTP 404; check that it is published"),
    ],
    ids=range(10),
)
def test_a_module_that_cannot_be_used_stays_unchecked(judge, registry, location, files, reason):
    registry.publish(NAME, "1.2.0", files, location)
    judged = judge(site())
    assert judged.rules == []
    assert reason in judged.reasons
    assert "hunter2" not in judged.reasons + judged.notes


@pytest.mark.parametrize(
    ("source", "settings", "reason"),
    [
        ("git::https://me:hunter2@git.invalid/site.git", {}, "https://git.invalid is not in POLICYSVC_GIT_ORIGINS"),
        (f"github.com/{NAME}", {}, "https://github.com is not in POLICYSVC_GIT_ORIGINS"),
        ("s3::https://s3.invalid/site.zip?sig=hunter2", {}, "not a registry's or git address"),
        (NAME, {}, "is not in POLICYSVC_REGISTRY_ORIGINS"),
        (f"modules.invalid/{NAME}", {}, "https://modules.invalid is not in POLICYSVC_REGISTRY_ORIGINS"),
        (f"localterraform.com/{NAME}", {"tfe_token": ""}, "POLICYSVC_TFE_TOKEN"),
    ],
)
def test_what_is_not_fetched_causes_no_call_and_no_warning(judge, registry, source, settings, reason):
    judged = judge(site(source=source), **settings)
    assert (judged.rules, judged.notes, registry.api.requests) == ([], "", [])
    assert reason in judged.reasons
    assert "hunter2" not in judged.reasons


def test_the_token_of_another_tfe_is_not_used(judge, registry, other):
    assert "no token for that TFE" in judge(site(), tfe_url=other.api.origin).reasons
    assert registry.api.requests == other.api.requests == []


def test_another_registry_needs_each_hop_allowed_and_gets_no_token(judge, other_server, other):
    other.publish(NAME, "1.2.0", FILES)
    files, (api, storage) = site(source=f"{other.host}/{NAME}"), other_server.origins

    assert "is not in POLICYSVC_REGISTRY_ORIGINS" in judge(files).reasons
    assert other.api.requests == []

    assert f"{storage} is not in POLICYSVC_REGISTRY_ORIGINS" in judge(files, registry_origins=api).reasons
    other.api.faults["/versions"].append((302, {"Location": f"{storage}/v1/modules/{NAME}/versions"}))
    assert f"{storage} is not in POLICYSVC_REGISTRY_ORIGINS" in judge(files, registry_origins=api).reasons
    assert {request.origin for request in other.api.requests} == {api}

    assert judge(files, registry_origins=f"{api},{storage}").rules == FAULT
    assert {request.authorization for request in other.api.requests} == {None}


def test_tfe_may_keep_a_module_at_an_allowed_registry(judge, registry, other):
    other.publish(NAME, "1.2.0", FILES)
    registry.publish(NAME, "1.2.0", b"", f"{other.api.origin}/v1/archives/{other.modules[NAME]['1.2.0'].key}")
    assert f"{other.api.origin} is not in" in judge(site()).reasons
    assert judge(site(), registry_origins=other.api.origin).rules == FAULT
    assert [request.authorization for request in other.api.requests] == [None]


@pytest.mark.parametrize(
    "newer",
    [
        MODULE + 'resource "aws_sqs_queue" "new" {}',
        MODULE + 'variable "new" { default = 1 }',
        MODULE + 'output "new" { value = 1 }',
        MODULE.replace('resource "aws_ecs_cluster" "this" { name = var.name }', ""),
        MODULE.replace("= local.kms_key_arn", "= null"),
        MODULE.replace("aurora-postgresql16", "aurora-postgresql17"),
        MODULE.replace("storage_encrypted ", "apply_immediately = true\n  storage_encrypted "),
    ],
    ids=range(7),
)
def test_a_newer_version_that_is_not_the_plans_is_passed_over(judge, registry, newer):
    registry.publish(NAME, "1.2.0", FILES)
    registry.publish(NAME, "1.3.0", {"main.tf": newer.replace(KEY_LOCAL, "kms_key_arn = null")})
    judged = judge(site(version="~> 1.2"))
    assert (judged.rules, judged.reasons) == (FAULT, "")
    assert f"{NAME} 1.2.0 for module.dr" in judged.notes


@pytest.mark.parametrize("versions", [(FILES, WITHOUT_KEY), (WITHOUT_KEY, FILES)], ids=["mended", "broken"])
def test_versions_that_differ_where_the_plan_is_silent_neither_block_nor_pass_unseen(judge, registry, versions):
    for number, files in zip(("1.2.0", "1.2.1"), versions, strict=True):
        registry.publish(NAME, number, files)
    judged = judge(site(version="~> 1.2"))
    assert judged.rules == []
    assert "kms_key_id may refer to a resource in another region" in judged.reasons
    assert "1.2.1 and 1.2.0, which differ in local.kms_key_arn; an exact version" in judged.reasons


def test_versions_that_differ_elsewhere_still_block(judge, registry):
    laid_out = MODULE.replace(KEY_LOCAL, KEY_LOCAL.replace(" ? ", "   ?  ") + "\n  unused = 1")
    registry.publish(NAME, "1.2.0", FILES)
    registry.publish(NAME, "1.2.1", {"cluster.tf": "# Tidied.\n" + laid_out.replace('"app"', '"admin"')})
    judged = judge(site(version="~> 1.2"))
    assert (judged.rules, judged.reasons) == (FAULT, "")
    assert "1.2.1 and 1.2.0 have in common" in judged.notes


def test_a_version_that_cannot_be_had_is_not_ruled_out(judge, registry):
    registry.publish(NAME, "1.2.0", b"damaged")
    registry.publish(NAME, "1.2.1", FILES)
    judged = judge(site(version="~> 1.2"))
    assert judged.rules == []
    assert "version 1.2.0 is not a sound" in judged.reasons


def test_a_version_is_downloaded_once_but_a_range_sees_new_ones(judge, registry):
    registry.publish(NAME, "1.2.0", FILES)
    assert judge(site(version="~> 1.2")).rules == FAULT
    calls = len(registry.api.requests)
    assert (judge(site()).rules, len(registry.api.requests)) == (FAULT, calls)
    registry.publish(NAME, "1.2.1", WITHOUT_KEY)
    assert judge(site(version="~> 1.2")).rules == []
    assert len(registry.requests("/v1/archives/")) == 2


def test_passing_faults_are_tried_again(judge, registry):
    registry.publish(NAME, "1.2.0", FILES)
    key = registry.modules[NAME]["1.2.0"].key
    registry.api.faults.update({"terraform.json": ["reset"], "/versions": [429], "/download": ["lost"], key: ["cut"]})
    assert judge(site()).rules == FAULT


def test_a_silent_registry_is_left_and_then_given_a_rest(judge, registry, monkeypatch):
    monkeypatch.setattr(module_downloads, "SILENCE_SECONDS", 0.5)
    released, called = threading.Event(), threading.Event()
    registry.api.faults["terraform.json"].append(lambda: (called.set(), released.wait(60), 404)[-1])
    try:
        first, second = judge(site()), judge(site())
        assert called.wait(60)
        assert len(registry.api.requests) == 1
    finally:
        released.set()
    assert "did not answer" in first.notes
    assert (second.rules, second.notes, second.reasons) == ([], first.notes, first.reasons)


@pytest.mark.parametrize(
    ("module", "limit", "value", "reason"),
    [
        (module_downloads, "MAX_VERSIONS_OF_MODULE", 1, "a narrower constraint would settle it"),
        (module_downloads, "MAX_VERSIONS", 1, "come to over 1 versions"),
        (module_downloads, "MAX_MIB", 0, "or 0 MiB"),
        (module_downloads, "CHECK_SECONDS", 0, "took over 0 s"),
        (protocol, "MAX_DOWNLOAD_MIB", 0, "larger than 0 MiB"),
    ],
)
def test_past_a_limit_the_module_stays_unchecked(judge, registry, monkeypatch, module, limit, value, reason):
    monkeypatch.setattr(module, limit, value)
    for version in ("1.2.0", "1.2.1"):
        registry.publish(NAME, version, FILES)
    judged = judge(site(version="~> 1.2"))
    assert judged.rules == []
    assert reason in judged.reasons
    assert reason in judged.notes


@pytest.mark.parametrize("pack", [tar_gz, zipped])
def test_an_archive_that_unpacks_too_large_is_refused(judge, registry, pack):
    registry.publish(NAME, "1.2.0", pack(FILES | {"padding": " " * 65 * MIB}))
    assert "unpacks to over 64 MiB" in judge(site()).reasons


def test_the_cache_drops_what_is_old_or_least_used(monkeypatch):
    monkeypatch.setattr(module_cache, "MAX_VERSIONS", 2)
    monkeypatch.setattr(module_cache, "MAX_MIB", 1)
    now = [0]
    cache = module_cache.ModuleCache(lambda: now[0])

    def put(version, size=0):
        cache.put(("origin", NAME, version), Package.unpack(version, tar_gz({"main.tf": " " * size}), ""))
        return cache.versions("origin", NAME)

    assert (put("1"), put("2")) == (["1"], ["1", "2"])
    assert cache.get(("origin", NAME, "1")).version == "1"
    assert put("3", MIB // 2) == ["1", "3"]
    assert put("4", MIB // 2) == ["4"]
    now[0] = module_cache.KEEP_SECONDS
    assert (cache.versions("origin", NAME), cache.get(("origin", NAME, "4"))) == ([], None)
