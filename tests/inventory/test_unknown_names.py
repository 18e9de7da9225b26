"""Which unknown names may turn out equal. In a pattern, a capital is an unknown part and a digit a random one."""

import pytest

from policysvc.inventory.keys.unknown_names import Blank, PartialName, in_doubt


def outline(pattern):
    return PartialName(
        [
            Blank(each, each if each.isdigit() else None) if each.isupper() or each.isdigit() else each
            for each in pattern
        ]
    )


def doubted(*patterns):
    outlines = {outline(pattern): pattern for pattern in patterns}
    return [outlines[each] for each in in_doubt(list(outlines))]


@pytest.mark.parametrize(
    "patterns",
    [
        ("A-logs", "A-data"),
        ("A-logs", "B-data"),
        ("web-A", "api-B"),
        ("A-logs", "acme-data"),
        ("A", "A-B-x", "A-B-y"),
        ("logs-1", "logs-2"),
        ("logs-1", "logs-old"),
        ("1-A", "2"),
    ],
)
def test_names_that_cannot_be_equal_are_not_in_doubt(patterns):
    assert doubted(*patterns) == []


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (("A-logs", "B-logs", "x-data"), ["A-logs", "B-logs"]),
        (("A-logs", "acme-logs"), ["A-logs"]),
        (("A-x", "A-x"), ["A-x", "A-x"]),
        (("A", "web-B"), ["A", "web-B"]),
        (("logs-1", "A"), ["logs-1", "A"]),
    ],
)
def test_names_that_may_be_equal_are_in_doubt(patterns, expected):
    assert doubted(*patterns) == expected
