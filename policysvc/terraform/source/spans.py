"""Finds where strings, heredocs, brackets and statements end, far faster than parsing would."""

import re

from policysvc.terraform.source.syntax import SyntaxFault

MAX_DEPTH = 64
NAME = r"[^\W\d][\w-]*+"
COMMENT = r"\#[^\n]*+|//[^\n]*+|/\*(?s:.*?)\*/"
HEREDOC_START = re.compile(rf"<<(-?)({NAME})\n")

_STRING_TEXT = r'[^"\\$%\n]++|\\.|\$\$\{|%%\{|[$%](?!\{)'
_SIMPLE_STRING = rf'"(?:{_STRING_TEXT}|\$\{{[\w .\[\]()-]*+\}})*+"'
_HARMLESS = rf"{_SIMPLE_STRING}|{COMMENT}|/(?!\*)|<(?!<)"
_STRING_RUN = re.compile(rf"(?:{_STRING_TEXT})*+")
_BRACED_RUN = re.compile(rf"""(?:[^"{{}}#/<]++|{_HARMLESS})*+""")
_STATEMENT_RUN = re.compile(rf"""(?:[^"{{}}()\[\]#/<\n]++|{_SIMPLE_STRING}|/(?![/*])|<(?!<))*+""")
_HEREDOC_MARK = re.compile(rf"\n[^\S\n]*+(?P<word>{NAME})[^\S\n]*+(?![^\n])|\$\$\{{|%%\{{|[$%]\{{")
_COMMENT = re.compile(COMMENT)
_CLOSERS = {"(": ")", "[": "]"}


def string_end(text: str, start: int) -> int:
    """Return the offset after the quoted string that opens at `start`."""
    at = start + 1
    while True:
        at = _skip(_STRING_RUN, text, at)
        if text.startswith('"', at):
            return at + 1
        if not text.startswith(("${", "%{"), at):
            raise SyntaxFault("a string is not closed on its line", start)
        at = braces_end(text, at + 1)


def heredoc_span(text: str, start: int) -> tuple[int, int, int]:
    """Return where a heredoc's body starts and ends, and the offset after its closing word."""
    opening = HEREDOC_START.match(text, start)
    if opening is None:
        raise SyntaxFault("a heredoc needs a word and then a new line after <<", start)
    at = opening.end() - 1
    while mark := _HEREDOC_MARK.search(text, at):
        if mark["word"] == opening[2]:
            return opening.end(), mark.start() + 1, mark.end()
        at = braces_end(text, mark.start() + 1) if mark[0] in ("${", "%{") else mark.end()
    raise SyntaxFault("a heredoc is not closed", start)


def braces_end(text: str, start: int) -> int:
    """Return the offset after the brace that closes the one at `start`."""
    depth, at = 1, start + 1
    while depth:
        at = _skip(_BRACED_RUN, text, at)
        character = text[at : at + 1]
        if not character:
            raise SyntaxFault("a brace is not closed", start)
        if character in "{}":
            depth += 1 if character == "{" else -1
            if depth > MAX_DEPTH:
                raise SyntaxFault("it is nested too deeply", start)
            at += 1
        else:
            at = _opaque_end(text, at)
    return at


def expression_end(text: str, start: int) -> int:
    """Return the offset of the line end, comment or brace that ends an attribute's value."""
    open_brackets: list[int] = []
    at = start
    while True:
        at = _skip(_STATEMENT_RUN, text, at)
        character = text[at : at + 1]
        if not open_brackets and (character in ("", "\n", "}", "#") or text.startswith("//", at)):
            return at
        if character in _CLOSERS:
            open_brackets.append(at)
            at += 1
        elif character in ("", ")", "]", "}"):
            if not open_brackets:
                raise SyntaxFault("a bracket closes nothing", at)
            opened = open_brackets.pop()
            if _CLOSERS[text[opened]] != character:
                raise SyntaxFault("a bracket is not closed", opened)
            at += 1
        elif character == "{":
            at = braces_end(text, at)
        elif character == "\n":
            at += 1
        else:
            at = _opaque_end(text, at)


def _opaque_end(text: str, start: int) -> int:
    if text[start] == '"':
        return string_end(text, start)
    if text[start] == "<":
        return heredoc_span(text, start)[2]
    if comment := _COMMENT.match(text, start):
        return comment.end()
    raise SyntaxFault("a comment is not closed", start)


def _skip(run: re.Pattern[str], text: str, start: int) -> int:
    found = run.match(text, start)
    return found.end() if found else start
