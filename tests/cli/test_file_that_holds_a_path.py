from tests.cli.test_check import example, policysvc


def test_the_refusal_of_a_file_that_is_no_link_has_advice_that_works(tmp_path):
    (tmp_path / "main.rego").write_text('package main\n\nwarn contains "seen" if true\n')
    (tmp_path / "LIBRARY").write_text("../lib")
    code, _, errors = policysvc("check", *example("shop"), "--policy", tmp_path)
    assert (code, "end it with a line break" in errors) == (2, True)
    (tmp_path / "LIBRARY").write_text("../lib\n")
    code, output, _ = policysvc("check", *example("shop"), "--policy", tmp_path)
    assert (code, "seen" in output) == (0, True)
