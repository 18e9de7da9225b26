from hypothesis import given
from hypothesis import strategies as st

from policysvc.terraform.source.syntax import SourceText


@given(st.lists(st.sampled_from([0, 1, 511, 1022, 1023, 1024, 3000]), min_size=1, max_size=12))
def test_lines_are_found_wherever_they_end(lengths):
    lines = [chr(ord("a") + number) * length for number, length in enumerate(lengths)]
    file, offset = SourceText("main.tf", "\n".join(lines), None), 0
    for number, line in enumerate(lines, 1):
        assert (file.line(number), file.location(offset).line, file.location(offset + len(line)).line) == (
            line,
            number,
            number,
        )
        offset += len(line) + 1
    assert file.line(0) is file.line(len(lines) + 1) is None
