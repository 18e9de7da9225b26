"""Decides which source may be shown. Text is withheld unless every literal in it is known to be public."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from itertools import accumulate
from typing import TYPE_CHECKING

from policysvc.model.patch import Change
from policysvc.redaction.hcl_text import HclText, Piece, Span
from policysvc.redaction.names import SecretNames
from policysvc.redaction.secrets import Secrets
from policysvc.terraform.source.syntax import SyntaxFault

if TYPE_CHECKING:
    from policysvc.terraform.source.tree import Source

# A shorter number is a size, a count or a port. In an argument that is secret, any number is withheld.
_LONG_NUMBER = 5
_NUMBER = re.compile(r"(?<![\w.\[-])-?(\d[\d.]*)")
_WORD = re.compile(r"[^\W_]")
_FORMAT_VERB = r"%[-+\d.\[\]]*[sdvq]"


class PublicSource:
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
        """The old lines are judged in their file, since they may stand inside a heredoc, a comment or a secret."""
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
        """With the offset at which each line starts."""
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


def _numbers(text: HclText, span: Span) -> Iterator[Piece]:
    for number in _NUMBER.finditer(text.text, *span):
        if not text.pieces_in(number.span(1)):
            yield Piece("number", *number.span(1))
