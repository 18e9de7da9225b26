"""Changes to users' files, and their form as a unified diff."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple


class Change(NamedTuple):
    """A change to some lines of one file.

    Every line has its own ending. One line of context is what `git apply` needs, and it shows the least.
    """

    file: str  # as in a Location
    line: int  # the first that is removed, or the one before which lines are added
    removed: tuple[str, ...]
    added: tuple[str, ...]
    before: str = ""  # empty at the edge of the file
    after: str = ""

    @property
    def end(self) -> int:
        return self.line + len(self.removed)

    @property
    def only_adds_blocks(self) -> bool:
        return not self.removed and "".join(self.added).lstrip("\r\n")[:1].isalpha()

    def overlaps(self, other: "Change") -> bool:
        if self.only_adds_blocks and other.only_adds_blocks:
            return False
        is_in_the_way = self.line == other.line or (self.line < other.end and other.line < self.end)
        return self != other and self.file == other.file and is_in_the_way


def unified_diff(changes: Iterable[Change]) -> str:
    parts = []
    for file, own in groupby(sorted(set(changes)), key=lambda change: change.file):
        parts += [f"--- {_path('a/' + file)}\n", f"+++ {_path('b/' + file)}\n"]
        shift = 0
        for hunk in _hunks(own):
            lines = list(_lines(hunk))
            old, new = (sum(not line.startswith(sign) for line in lines) for sign in "+-")
            start = hunk[0].line - bool(hunk[0].before)
            parts.append(f"@@ -{start},{old} +{start + shift},{new} @@\n")
            parts += [line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines]
            shift += new - old
    return "".join(parts)


def _hunks(changes: Iterable[Change]) -> list[list[Change]]:
    """Group the changes into hunks. Changes whose context meets share one."""
    hunks: list[list[Change]] = []
    for change in changes:
        if hunks and change.line - hunks[-1][-1].end <= 2:
            hunks[-1].append(change)
        else:
            hunks.append([change])
    return hunks


def _lines(hunk: list[Change]) -> Iterator[str]:
    previous = None
    for change in hunk:
        between = [previous.after, change.before][: change.line - previous.end] if previous else [change.before]
        yield from (f" {line}" for line in between if line)
        yield from (f"-{line}" for line in change.removed)
        yield from (f"+{line}" for line in change.added)
        previous = change
    if hunk[-1].after:
        yield f" {hunk[-1].after}"


def _path(path: str) -> str:
    if '"' in path or "\\" in path:
        return json.dumps(path, ensure_ascii=False)
    return f"{path}\t" if " " in path else path
