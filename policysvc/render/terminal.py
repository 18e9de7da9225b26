"""Keeps users' text from steering a terminal."""

import re

# Control characters but the line feed, the bidirectional overrides, and surrogates, which cannot be encoded.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    """Escape line feeds too, which would let users' text pass for a line of ours."""
    return plain(text).replace("\n", "\\n")
