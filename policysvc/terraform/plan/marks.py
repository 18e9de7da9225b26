"""Reads the trees in which a plan marks the parts of a value that are sensitive or unknown."""

from collections.abc import Iterator
from typing import Any

from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import PLACEHOLDER, Json


def has_mark(marks: Any) -> bool:
    """Return whether a tree marks anything. Most only mirror a value's lists and maps."""
    if not marks or (type(marks) is dict and not any(marks.values())):
        return False
    pending = [marks]
    for mark in pending:
        if mark is True:
            return True
        if mark and type(mark) in (dict, list):
            pending += mark.values() if type(mark) is dict else mark
    return False


def marked_values(value: Any, marks: Any) -> list[Any]:
    """Return the parts of a value that its sensitivity marks cover."""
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
    """Yield the keys, strings and numbers of a value that no mark covers."""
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


def marks_at(marks: Any, *path: str | int) -> Any:
    """Return the marks of the part at a path. Every part of a marked value is marked."""
    for step in path:
        marks = marks is True or follow(marks, (step,))
    return marks


def is_marked_at(marks: Any, path: str) -> bool:
    """Return whether the value at a dotted path is marked, lies in one that is, or holds one."""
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


def unknown_paths(marks: Any) -> list[list[str | int]]:
    """Return the keys and indexes that lead to each unknown part. The empty path stands for the whole value."""
    found = []
    pending: list[tuple[list[str | int], Any]] = [([], marks)]
    for path, mark in pending:
        if mark is True:
            found.append(path)
        elif isinstance(mark, dict | list):
            inner = mark.items() if isinstance(mark, dict) else enumerate(mark)
            pending += [([*path, step], each) for step, each in inner if each]
    return found


def with_placeholders_unknown(change: Json) -> Json:
    """Return a copy of the change in which each placeholder is null and, after the apply, unknown."""
    before, _ = _taken_out(change.get("before"), None)
    after, unknown = _taken_out(change.get("after"), change.get("after_unknown"))
    return change | {"before": before, "after": after, "after_unknown": unknown}


def _taken_out(value: Any, unknown: Any) -> tuple[Any, Any]:
    if value == PLACEHOLDER:
        return None, True
    if isinstance(value, dict):
        marks = unknown if isinstance(unknown, dict) else {}
        pairs = {key: _taken_out(item, marks.get(key)) for key, item in value.items()}
        found = {key: mark for key, (_, mark) in pairs.items() if mark}
        return {key: item for key, (item, _) in pairs.items()}, marks | found
    if isinstance(value, list):
        by_index = dict(enumerate(unknown)) if isinstance(unknown, list) else {}
        items = [_taken_out(item, by_index.get(index, False)) for index, item in enumerate(value)]
        return [item for item, _ in items], [mark for _, mark in items]
    return value, unknown
