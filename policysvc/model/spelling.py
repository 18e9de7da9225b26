"""Suggests what a misspelt word was meant to be."""

from collections.abc import Iterable
from difflib import get_close_matches


def closest(word: str, choices: Iterable[str], limit: int = 1, likeness: float = 0.6) -> list[str]:
    return get_close_matches(word, sorted(choices), n=limit, cutoff=likeness)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that names the nearest choice or, if none is near, all of them."""
    choices = sorted(choices)
    if near := closest(word, choices):
        return f"Did you mean {near[0]}?"
    return f"Choose from {', '.join(choices)}." if choices else "There are none to choose from."
