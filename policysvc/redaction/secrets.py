"""A plan's one set of secrets, and the one way to take them out of text."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from policysvc.redaction.forms import URL_PASSWORD, WHOLE_WORD_BELOW, texts_in, with_escapes
from policysvc.redaction.search import TextSearch

MASK = "(sensitive)"
_MASKS = re.compile(re.escape(MASK))


class Secrets:
    def __init__(self, values: Iterable[Any]) -> None:
        self._values = list(values)

    @cached_property
    def texts(self) -> set[str]:
        return _spellings(self._values)

    @cached_property
    def _search(self) -> TextSearch:
        return TextSearch(self.texts)

    def found_in(self, text: str) -> bool:
        return self.mask(text) != text

    def mask(self, text: str) -> str:
        """The password in any URL is masked too. Secrets that overlap share one mask, and a mask stays as it is."""
        spans = [match.span(1) for match in URL_PASSWORD.finditer(text)]
        spans += (
            (start, end)
            for start, end in self._search.spans(text)
            if end - start >= WHOLE_WORD_BELOW
            or not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())
        )
        if not spans:
            return text
        pieces, done = [], 0
        for start, end in sorted([*spans, *(match.span() for match in _MASKS.finditer(text))]):
            if start >= done:
                pieces += [text[done:start], MASK]
            done = max(done, end)
        return "".join(pieces) + text[done:]

    def mask_around(self, addresses: Sequence[str], text: str) -> str:
        """A finding lists its addresses in full, so masking a word in one would only tell what the secret is."""
        if (masked := self.mask(text)) == text or not addresses:
            return masked
        spellings = {each for address in addresses for each in (address, json.dumps(address, ensure_ascii=False)[1:-1])}
        pieces = re.split(f"({'|'.join(map(re.escape, sorted(spellings, key=len, reverse=True)))})", text)
        if "".join(map(self.mask, pieces)) != masked:  # a secret reaches across the edge of an address
            return masked
        return "".join(piece if index % 2 else self.mask(piece) for index, piece in enumerate(pieces))


class PlanSecrets(Secrets):
    """Every secret of a plan. The costly part is found when text is first masked.

    `declared` are those that the author made secret: sensitive variables, credentials, and the names and places that
    come from them. They decide whether a fact is secret. The others are values that a provider marks or that are
    called a password. Such a value is often a plain copy of a fact, as when an SSM parameter holds a bucket's name.
    """

    def __init__(
        self, declared: Iterable[str], find_others: Callable[[], Iterable[str]], find_facts: Callable[[], Iterable[str]]
    ) -> None:
        super().__init__(())
        self.declared = Secrets(declared)
        self._find_others = find_others
        self._find_facts = find_facts

    @cached_property
    def texts(self) -> set[str]:
        return self.declared.texts | _spellings(self._find_others())

    @cached_property
    def in_own_words(self) -> Secrets:
        """The part to mask in text that policysvc wrote from facts. It leaves the plan's unmarked names and places."""
        others = {text for text in self.texts - self.declared.texts if len(text) >= WHOLE_WORD_BELOW}
        if others:
            others -= TextSearch(others).found_in("\0".join(self._find_facts()))
        part = Secrets(())
        part.texts = self.declared.texts | others
        return part

    def add(self, texts: Iterable[str]) -> None:
        if new := _spellings(texts) - self.texts:
            self.texts |= new
            for outdated in ("_search", "in_own_words"):
                vars(self).pop(outdated, None)


def _spellings(values: Iterable[Any]) -> set[str]:
    return {form for text in texts_in(list(values)) if text.strip() for form in with_escapes(text)}
