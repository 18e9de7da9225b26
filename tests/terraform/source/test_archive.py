import gzip
import tarfile
from io import BytesIO

import pytest

from policysvc.model.errors import BadInput, TooLarge
from policysvc.model.limits import MIB, Limits
from policysvc.model.location import Location
from policysvc.terraform.source.tree import Source
from policysvc.terraform.source.values import Unknown

OUTPUT = 'output "id" {}'


def packed(files, links=None, link_type=tarfile.SYMTYPE):
    stream = BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, BytesIO(text.encode()))
        for name, target in (links or {}).items():
            member = tarfile.TarInfo(name)
            member.type, member.linkname = link_type, target
            archive.addfile(member)
    return stream.getvalue()


def opened(content, working_directory=None, **limits):
    return Source.from_archive(BytesIO(content), working_directory, Limits(**limits))


@pytest.mark.parametrize("working_directory", ["envs/prod", "/envs/prod/", "./envs/prod"])
def test_modules_may_lie_outside_the_working_directory(working_directory):
    files = {"./envs/prod/main.tf": 'module "app" { source = "../../app" }', "./app/main.tf": OUTPUT}
    app = opened(packed(files), working_directory).root.child("app")
    assert app.locate("output", "id") == Location("../../app/main.tf", 1)


def test_installed_modules_are_read():
    files = {
        "main.tf": 'module "vpc" { source = "acme/vpc/aws" }',
        ".terraform/modules/modules.json": '{"Modules": [{"Key": "vpc", "Dir": ".terraform/modules/vpc"}]}',
        ".terraform/modules/vpc/main.tf": OUTPUT,
    }
    assert opened(packed(files)).root.child("vpc").locate("output", "id").file == ".terraform/modules/vpc/main.tf"


def test_links_inside_the_archive_work():
    files = {"common/calls.tf": 'module "app" { source = "./app" }', "lib/app/main.tf": OUTPUT}
    root = opened(packed(files, {"prod/calls.tf": "../common/calls.tf", "prod/app": "../lib/app"}), "prod").root
    assert root.locate("module", "app") == Location("calls.tf", 1)
    assert root.child("app").locate("output", "id") == Location("../lib/app/main.tf", 1)


def test_hard_links_work():
    source = opened(packed({"a/main.tf": OUTPUT}, {"main.tf": "a/main.tf"}, tarfile.LNKTYPE))
    assert source.root.locate("output", "id") == Location("main.tf", 1)


@pytest.mark.parametrize("link_type", [tarfile.SYMTYPE, tarfile.LNKTYPE])
@pytest.mark.parametrize("target", ["{}/real.tf", "../../../../../../../..{}/real.tf", "link.tf"])
def test_a_link_never_leaves_the_archive(tmp_path, target, link_type):
    (tmp_path / "real.tf").write_text(OUTPUT)
    source = opened(packed({"main.tf": ""}, {"link.tf": target.format(tmp_path)}, link_type))
    assert source.root.locate("output", "id") is None
    assert [problem.file for problem in source.problems] == ["link.tf"]
    assert "link.tf cannot be read" in source.root.why_unread("output")


def test_a_module_never_leaves_the_archive(tmp_path):
    (tmp_path / "real.tf").write_text(OUTPUT)
    files = {
        "main.tf": f'module "up" {{ source = "../../..{tmp_path}" }}\nmodule "listed" {{ source = "a/b/c" }}',
        ".terraform/modules/modules.json": f'{{"Modules": [{{"Key": "listed", "Dir": "{tmp_path}"}}]}}',
    }
    root = opened(packed(files)).root
    assert [type(root.child(name)) for name in ("up", "listed")] == [Unknown, Unknown]


@pytest.mark.parametrize("name", ["../main.tf", "/main.tf", "a/../../main.tf"])
def test_a_path_that_leads_out_is_refused(name):
    with pytest.raises(BadInput, match="leads out"):
        opened(packed({"main.tf": "", name: ""}))


@pytest.mark.parametrize(
    ("working_directory", "cause"), [("..", "leads out"), ("other", "in the working directory"), (None, "at its top")]
)
def test_the_working_directory_must_hold_terraform_files(working_directory, cause):
    with pytest.raises(BadInput, match=cause):
        opened(packed({"src/main.tf": OUTPUT}), working_directory)


WHOLE = packed({"main.tf": OUTPUT})


@pytest.mark.parametrize(
    "content",
    [b"", b"PK\x03\x04", gzip.compress(b"text"), gzip.decompress(WHOLE), WHOLE[:60], WHOLE[:-4]],
    ids=["empty", "zip", "not tar", "not gzip", "cut short", "no checksum"],
)
def test_a_bad_archive_is_refused(content):
    with pytest.raises(BadInput, match="tar -czf"):
        opened(content)


def test_a_large_member_is_refused_by_its_header():
    member = tarfile.TarInfo("provider.bin")
    member.size = 300 * MIB
    with pytest.raises(TooLarge, match="larger than 256 MiB"):
        opened(gzip.compress(member.tobuf() + bytes(20_000)))


def test_padding_counts_towards_the_size():
    with pytest.raises(TooLarge, match="POLICYSVC_MAX_SOURCE_MIB"):
        opened(WHOLE + gzip.compress(bytes(2 * MIB)), max_source_mib=1)


def test_files_are_counted():
    content = packed({"main.tf": OUTPUT, "a.txt": "", "b.txt": ""})
    assert opened(content, max_source_files=3).root.locate("output", "id")
    with pytest.raises(TooLarge, match="more than 2 files"):
        opened(content, max_source_files=2)
