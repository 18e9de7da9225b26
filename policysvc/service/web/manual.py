"""The manual and the built-in rules' pages, served by the service itself so that links work on a closed network."""

import posixpath
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Collection, Sequence
from importlib.metadata import distribution
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import urlsplit

from flask import Blueprint, Response, abort
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from policysvc.bundled import bundled_path
from policysvc.service.web.auth import public
from policysvc.service.web.pages.response import page, see_other

blueprint = Blueprint("manual", __name__)


class Group(NamedTuple):
    reader: str
    titles: dict[str, str]  # by the page's name


@blueprint.get("/docs")
@public
def open_manual() -> Response:
    return see_other("docs/walkthrough.md")


@blueprint.get("/docs/<name>.md")
@public
def show_manual(name: str) -> Response:
    return _page("", name, "topic")


@blueprint.get("/docs/rules/<rule>.md")
@public
def rule_page(rule: str) -> Response:
    return _page("rules/", rule, "rule")


def _page(folder: str, name: str, noun: str) -> Response:
    docs = bundled_path("docs")
    files = {file.relative_to(docs).as_posix(): file for file in docs.rglob("*.md")}
    siblings = sorted(file.stem for file in (docs / folder).glob("*.md"))
    if name not in siblings:
        abort(404, f"There is no page for this {noun}. There are pages for {', '.join(siblings)}.")
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = markdown.parse(files[f"{folder}{name}.md"].read_text(encoding="utf-8"))
    _name_headings(tokens)
    for token in tokens:
        token.attrs.pop("style", None)  # a column's alignment, which the page's CSP refuses
        _settle_links(token.children or (), folder, files)
    html = markdown.renderer.render(tokens, markdown.options, {})
    # Whatever scrolls must take the keyboard's focus.
    body = Markup(re.sub("<(pre|table)>", r'<\1 tabindex="0">', html))
    groups = [Group("Built-in rules", {each: each for each in siblings})] if folder else _groups_by_reader()
    return page("rule.html", name=name, body=body, groups=groups, is_rule=bool(folder))


def _groups_by_reader() -> list[Group]:
    """Group the pages as the rows of the README's table do, so that the two cannot disagree."""
    groups = []
    for reader, links in re.findall(r"(?m)^\| (.+?) \|(.+)", _readme().partition("\n## Documentation\n")[2]):
        if titles := {name: title for title, name in re.findall(r"\[([^]]+)\]\(docs/([\w-]+)\.md\)", links)}:
            groups.append(Group(reader, titles))
    return groups


def _readme() -> str:
    in_checkout = bundled_path("docs").with_name("README.md")
    if in_checkout.is_file():
        return in_checkout.read_text(encoding="utf-8")
    return distribution("policysvc").read_text("METADATA") or ""  # a wheel has it as its description


def _name_headings(tokens: Sequence[Token]) -> None:
    """Give the headings ids as GitHub does, since the same links must work there."""
    seen: Counter[str] = Counter()
    for heading, words in pairwise(tokens):
        if heading.type == "heading_open":
            text = "".join(child.content for child in words.children or ())
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            heading.attrs["id"] = f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def _settle_links(tokens: Sequence[Token], folder: str, served: Collection[str]) -> None:
    """Embed images, and turn links into the repository into plain text, since only the manual is here."""
    is_dead = False
    for token in tokens:
        if token.type == "link_open":
            url = urlsplit(str(token.attrs["href"]))
            is_dead = bool(url.path) and not url.scheme and posixpath.normpath(folder + url.path) not in served
        if token.type in ("link_open", "link_close"):
            token.hidden = is_dead
        elif token.type == "image":
            image = bundled_path("docs") / folder / str(token.attrs["src"])
            token.attrs["src"] = f"data:image/png;base64,{b64encode(image.read_bytes()).decode()}"
