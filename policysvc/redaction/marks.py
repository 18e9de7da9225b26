"""Reads a plan's trees of sensitivity marks."""

from collections.abc import Iterator
from typing import Any


def has_mark(marks: Any) -> bool:
    """Most trees of marks only mirror a value's lists and maps, and cover nothing."""
    if not marks:
        return False
    pending = [marks]
    for mark in pending:
        if mark is True:
            return True
        if mark and type(mark) in (dict, list):
            pending += mark.values() if type(mark) is dict else mark
    return False


def marked_values(value: Any, marks: Any) -> list[Any]:
    """The parts of a value that its sensitivity marks cover."""
    found: list[Any] = []
    if not has_mark(marks):
        return found
    pending = [(value, marks)]
    for value, marks in pending:
        if marks is True:
            found.append(value)
        elif type(marks) is dict and type(value) is dict:
            pending += [(value.get(key), mark) for key, mark in marks.items() if mark]
        elif type(marks) is list and type(value) is list:
            pending += zip(value, marks, strict=False)
    return found


def unmarked_texts(value: Any, marks: Any) -> Iterator[str]:
    """The keys, strings and numbers of a value that no mark covers."""
    pending = [(value, marks)]
    for value, marks in pending:
        if marks is True or value is None or type(value) is bool:
            continue
        if type(value) is dict:
            yield from value
            pending += [(item, marks.get(key) if type(marks) is dict else None) for key, item in value.items()]
        elif type(value) is list:
            by_index = dict(enumerate(marks)) if type(marks) is list else {}
            pending += [(item, by_index.get(index)) for index, item in enumerate(value)]
        else:
            yield str(value)


def is_marked_at(marks: Any, path: str) -> bool:
    """Whether the value at a dotted path is marked, lies in one that is, or holds one."""
    if not marks or (type(marks) is dict and not marks.get(path.partition(".")[0])):  # by far the commonest case
        return False
    for step in path.split("."):
        items = _listed(marks)
        if True in items:
            return True
        marks = [each for item in items if type(item) is dict for each in _listed(item.get(step))]
    return has_mark(marks)


def _listed(marks: Any) -> list[Any]:
    return marks if type(marks) is list else [marks]
