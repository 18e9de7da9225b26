import pytest

from policysvc.model.errors import ConfigError
from policysvc.terraform.source.settings_file import constant_value, read_blocks

TEXT = 'version = 1\nrule "a" {\n  limits = { zones = toset(["b", "a"]), share = 0.5, off = null }\n}\n'


@pytest.mark.parametrize("text", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n")])
def test_blocks_and_values(tmp_path, text):
    (path := tmp_path / "policysvc.hcl").write_bytes(text.encode())
    body = read_blocks(path)
    (rule,) = body.blocks
    assert constant_value(body.attributes["version"]) == 1
    assert (rule.kind, rule.labels, str(rule.location)) == ("rule", ("a",), f"{path}:2")
    assert constant_value(rule.attributes["limits"]) == {"zones": ["a", "b"], "share": 0.5, "off": None}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"a = 2", "set twice, first on line 1"),
        ("b = \u201cx\u201d".encode(), "a left double quotation mark is out of place"),
        ("b =\u00a01".encode(), "a no-break space is out of place"),
        (b"b = 'x'", "double quotes"),
        (b"b = 1 c = 2", "not valid HCL"),
        (b"b =", "no value"),
        (b'b = "C:\\policies"', "backslash"),
        (b'b = "caf\xe9"', "UTF-8"),
        (b"}", "expected"),
    ],
)
def test_a_fault_names_its_line_and_cause(tmp_path, line, cause):
    (path := tmp_path / "policysvc.hcl").write_bytes(b"a = 1\n" + line + b"\n")
    with pytest.raises(ConfigError, match=rf"policysvc\.hcl:2: .*{cause}"):
        read_blocks(path)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("advisory", "must be a constant"),
        ('["${var.x}"]', "must be a constant"),
        ("2027-06-30", "in double quotes"),
        ('file("x")', "must be a constant"),
        ("{}.a", "must be a constant"),
    ],
)
def test_a_value_must_be_constant(tmp_path, written, cause):
    (path := tmp_path / "policysvc.hcl").write_text(f"\nlevel = {written}")
    with pytest.raises(ConfigError, match=rf"policysvc\.hcl:2: .*{cause}"):
        constant_value(read_blocks(path).attributes["level"])


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"absent\.hcl: it cannot be read"):
        read_blocks(tmp_path / "absent.hcl")
