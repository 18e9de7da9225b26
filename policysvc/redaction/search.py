"""Finds many texts at once, in a time that does not grow with their number."""

from collections.abc import Iterator, Set
from functools import cached_property
from typing import Any

# The automaton takes tens of bytes for each character, and a secret can be a whole script, so it holds only beginnings.
_BEGINNING = 24


class TextSearch:
    def __init__(self, texts: Set[str]) -> None:
        self._texts = texts

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """The start and end of every occurrence, including those that overlap."""
        for last, (matched, lengths) in self._automaton.iter(text) if self._texts else ():
            start = last + 1 - matched
            for end in (start + length for length in lengths):
                if end <= len(text) and text[start:end] in self._texts:
                    yield start, end

    def found_in(self, text: str) -> set[str]:
        return {text[start:end] for start, end in self.spans(text)}

    @cached_property
    def _automaton(self) -> Any:
        import ahocorasick

        lengths: dict[str, set[int]] = {}
        for text in self._texts:
            lengths.setdefault(text[:_BEGINNING], set()).add(len(text))
        automaton = ahocorasick.Automaton()
        for beginning, possible in lengths.items():
            automaton.add_word(beginning, (len(beginning), tuple(possible)))
        automaton.make_automaton()
        return automaton
