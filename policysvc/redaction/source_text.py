"""Decides which source may be shown. Text is withheld unless every literal in it is known to be public."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from policysvc.model.patch import Change
from policysvc.redaction.in_plan import SecretNames
from policysvc.redaction.secrets import Secrets
from policysvc.terraform.source.spans import COMMENT, NAME, braces_end, expression_end, heredoc_span, string_end
from policysvc.terraform.source.syntax import SyntaxFault

if TYPE_CHECKING:
    from policysvc.terraform.source.tree import Source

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

# A shorter number is a size, a count or a port. In an argument that is secret, any number is withheld.
_LONG_NUMBER = 5
_NUMBER = re.compile(r"(?<![\w.\[-])-?(\d[\d.]*)")
_WORD = re.compile(r"[^\W_]")
_FORMAT_VERB = r"%[-+\d.\[\]]*[sdvq]"


class TextPiece(NamedTuple):
    kind: str  # comment, quoted, heredoc or number
    start: int
    end: int


class HclText:
    """The comments and literals of a Terraform file, and the spans that hold secrets.

    It raises SyntaxFault for a text whose strings or brackets do not close.
    """

    def __init__(self, text: str, is_secret_name: Callable[[str], bool]) -> None:
        self.text = text
        self.pieces: list[TextPiece] = []  # in order
        self.secret_spans: list[Span] = []
        self._is_secret_name = is_secret_name
        self._keys: dict[str, list[int]] = {}
        self._locals: list[Span] = []
        self._scan(0, len(text))

    def pieces_in(self, span: Span) -> list[TextPiece]:
        """Return the pieces that overlap a span."""
        first = bisect_right(self.pieces, span[0], key=lambda piece: piece.end)
        return self.pieces[first : bisect_left(self.pieces, span[1], key=lambda piece: piece.start)]

    def is_in_secret(self, offset: int) -> bool:
        """Return whether an offset is in a secret span. `secret_spans` must not change after the first call."""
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
                self.pieces.append(TextPiece("comment", start, at))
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
            self.pieces.append(TextPiece("quoted", start + 1, start + len(name) - 1))
        self._keys.setdefault(name, []).append(value)
        if self._is_secret_name(name.strip('"')):
            self.secret_spans.append((value, _value_end(self.text, value)))

    def _scan_template(self, kind: str, start: int, end: int) -> None:
        at = start
        while mark := _INTERPOLATION.search(self.text, at, end):
            at = mark.end()
            if mark["start"]:
                self.pieces.append(TextPiece(kind, start, mark.start()))
                start = braces_end(self.text, at - 1)
                self._scan(at, start - 1)
                at = start
        self.pieces.append(TextPiece(kind, start, end))


def _value_end(text: str, start: int) -> int:
    try:
        return expression_end(text, start)
    except SyntaxFault as fault:  # the value lies in a bracket that closes on its line
        return max(fault.offset, start)


class PublicSource:
    """Says whether a patch or a piece of HCL may be shown."""

    def __init__(
        self,
        source: "Source | None",
        secrets: Callable[[], Secrets],
        names: SecretNames,
        find_texts: Callable[[], Iterable[str]],
        find_places: Callable[[], Iterable[str]],
    ) -> None:
        """A literal is public if it is part of a public text. An edit may have put another place in it."""
        self._source = source
        self._secrets = secrets
        self._names = names
        self._find_texts = find_texts
        self._find_places = find_places
        self._file = cache(self._scanned)
        self._has_literal = cache(self._is_public_literal)

    def has_change(self, change: Change) -> bool:
        """Return whether a change may be shown. Old lines are judged in their file: they may be inside a secret."""
        if (file := self._file(change.file)) is None:
            return False
        text, starts = file
        first, after = change.line - bool(change.before), change.end + bool(change.after)
        old = starts[first - 1], starts[min(after, len(starts)) - 1]
        return self._has_span(text, old) and self.has_text("".join(change.added))

    def has_text(self, hcl: str) -> bool:
        text = self._lexed(hcl)
        return text is not None and self._has_span(text, (0, len(text.text)))

    def _has_span(self, text: HclText, span: Span) -> bool:
        if self._secrets().found_in(text.text[slice(*span)]):
            return False
        for piece in (*text.pieces_in(span), *_numbers(text, span)):
            literal = text.text[max(piece.start, span[0]) : min(piece.end, span[1])]
            if piece.kind == "comment":
                is_public = not _WORD.search(literal)
            elif text.is_in_secret(piece.start):
                is_public = not literal.strip()
            else:
                is_public = (piece.kind == "number" and len(literal) < _LONG_NUMBER) or self._has_literal(literal)
            if not is_public:
                return False
        return True

    def _is_public_literal(self, literal: str) -> bool:
        if self._joints.fullmatch(literal.lower().replace(" ", "")):  # as Azure writes "East US"
            return True
        parts = filter(_WORD.search, self._joints.split(literal.strip()))
        return literal in self._texts or all(part in self._texts or part in self._joined for part in parts)

    @cached_property
    def _texts(self) -> set[str]:
        return set(self._find_texts())

    @cached_property
    def _joined(self) -> str:
        return "\0".join(self._texts)

    @cached_property
    def _joints(self) -> re.Pattern[str]:
        places = sorted(set(self._find_places()), key=len, reverse=True)
        return re.compile("|".join([_FORMAT_VERB, *map(re.escape, places)]))

    def _scanned(self, file: str) -> tuple[HclText, list[int]] | None:
        """Return a file's scanned text, with the offset at which each line starts."""
        content = self._source.content(file) if self._source else None
        text = self._lexed(content.decode("utf-8-sig", "replace")) if content else None
        if text is None:
            return None
        return text, list(accumulate((len(line) + 1 for line in text.text.split("\n")), initial=0))

    def _lexed(self, hcl: str) -> HclText | None:
        try:
            return HclText(hcl.replace("\r\n", "\n"), self._names.has)
        except (SyntaxFault, RecursionError):
            return None


def _numbers(text: HclText, span: Span) -> Iterator[TextPiece]:
    for number in _NUMBER.finditer(text.text, *span):
        if not text.pieces_in(number.span(1)):
            yield TextPiece("number", *number.span(1))
