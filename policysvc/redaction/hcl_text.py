"""Finds the free text in a Terraform file: its comments and literals, and the expressions that hold secrets."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from policysvc.terraform.source.spans import COMMENT, NAME, braces_end, expression_end, heredoc_span, string_end
from policysvc.terraform.source.syntax import SyntaxFault

_MARK = re.compile(
    rf"""(?P<comment>{COMMENT})
    |(?P<header>^[ \t]*+(?P<kind>{NAME})(?:[ \t]*+"[^"\n\\]*+"|[ \t]++{NAME})*+[ \t]*+\{{)
    |(?P<key>(?<![\w.-])(?P<name>{NAME}|"[\w.-]++")[ \t]*+(?:=(?![=>])|:(?!:)))
    |(?P<call>(?<![\w.-])sensitive[ \t]*+(?=\())
    |(?P<string>")
    |(?P<heredoc><<-?{NAME}\n)""",
    re.VERBOSE | re.MULTILINE,
)
_INTERPOLATION = re.compile(r"\$\$\{|%%\{|(?P<start>[$%]\{)")
_IS_MARKED = re.compile(r"\b(?:sensitive|ephemeral)\s*=\s*\"?true")
# A plan shows none of these, so no mark says which of their arguments is a credential.
_PRIVATE_BLOCKS = ("backend", "cloud", "encryption", "connection", "provisioner", "validation")

Span = tuple[int, int]


class Piece(NamedTuple):
    kind: str  # comment, quoted, heredoc or number
    start: int
    end: int


class HclText:
    """Raises SyntaxFault for a text whose strings or brackets do not close."""

    def __init__(self, text: str, is_secret_name: Callable[[str], bool]) -> None:
        self.text = text
        self.pieces: list[Piece] = []  # in order
        self.secret_spans: list[Span] = []
        self._is_secret_name = is_secret_name
        self._keys: dict[str, list[int]] = {}
        self._locals: list[Span] = []
        self._scan(0, len(text))

    def pieces_in(self, span: Span) -> list[Piece]:
        """Those that overlap it."""
        first = bisect_right(self.pieces, span[0], key=lambda piece: piece.end)
        return self.pieces[first : bisect_left(self.pieces, span[1], key=lambda piece: piece.start)]

    def is_in_secret(self, offset: int) -> bool:
        """Ask only once `secret_spans` is complete."""
        around = bisect_right(self._merged_spans, (offset, len(self.text)))
        return around > 0 and offset < self._merged_spans[around - 1][1]

    @cached_property
    def _merged_spans(self) -> list[Span]:
        merged: list[Span] = []
        for start, end in sorted(self.secret_spans):
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged

    def local_spans(self, name: str) -> Iterator[Span]:
        for start in self._keys.get(name, ()):
            if any(opening < start < closing for opening, closing in self._locals):
                yield start, _value_end(self.text, start)

    def _scan(self, at: int, end: int) -> None:
        text = self.text
        while mark := _MARK.search(text, at, end):
            start, at = mark.span()
            if mark["comment"]:
                self.pieces.append(Piece("comment", start, at))
            elif mark["header"]:
                self._note_block(mark["kind"], at - 1)
            elif mark["key"]:
                self._note_key(mark["name"], start, at)
            elif mark["string"]:
                at = string_end(text, start)
                self._scan_template("quoted", start + 1, at - 1)
            elif mark["heredoc"]:
                body_start, body_end, at = heredoc_span(text, start)
                self._scan_template("heredoc", body_start, body_end)
            else:
                self.secret_spans.append((at, _value_end(text, at)))

    def _note_block(self, kind: str, brace: int) -> None:
        if kind in (*_PRIVATE_BLOCKS, "variable", "output", "locals"):
            span = brace, braces_end(self.text, brace)
            if kind == "locals":
                self._locals.append(span)
            elif kind in _PRIVATE_BLOCKS or _IS_MARKED.search(self.text, *span):
                self.secret_spans.append(span)

    def _note_key(self, name: str, start: int, value: int) -> None:
        if name.startswith('"'):  # it may as well be the first branch of a condition
            self.pieces.append(Piece("quoted", start + 1, start + len(name) - 1))
        self._keys.setdefault(name, []).append(value)
        if self._is_secret_name(name.strip('"')):
            self.secret_spans.append((value, _value_end(self.text, value)))

    def _scan_template(self, kind: str, start: int, end: int) -> None:
        at = start
        while mark := _INTERPOLATION.search(self.text, at, end):
            at = mark.end()
            if mark["start"]:
                self.pieces.append(Piece(kind, start, mark.start()))
                start = braces_end(self.text, at - 1)
                self._scan(at, start - 1)
                at = start
        self.pieces.append(Piece(kind, start, end))


def _value_end(text: str, start: int) -> int:
    try:
        return expression_end(text, start)
    except SyntaxFault as fault:  # the value lies in a bracket that closes on its line
        return max(fault.offset, start)
