"""Turns a template into a response whose headers allow its own style sheet and nothing else."""

import base64
import hashlib
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import Any

from flask import Response, current_app, request
from flask_wtf.csrf import generate_csrf
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from policysvc.render.summary import counted
from policysvc.render.terminal import plain


def page(template: str, **context: Any) -> Response:
    current_app.update_template_context(context)
    response = Response(_templates().get_template(template).render(context), mimetype="text/html")
    digest = base64.b64encode(hashlib.sha256(_style().encode()).digest()).decode()
    response.headers.update(
        {
            "Content-Security-Policy": (
                f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; "
                "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
            ),
            # A report's URL is all that guards it, so it must reach no other site, cache or search engine.
            "Referrer-Policy": "no-referrer",
            "Cache-Control": "no-store",
            "X-Robots-Tag": "noindex, nofollow",
            "X-Content-Type-Options": "nosniff",
            "Cross-Origin-Opener-Policy": "same-origin",
        }
    )
    return response


def root() -> str:
    """Return the relative link to the service's top, which holds under a proxy's path prefix."""
    return "../" * (request.path.count("/") - 1) or "./"


def see_other(path: str) -> Response:
    """Redirect to `path`, which starts at the service's top, with no slash."""
    return Response(status=303, headers={"Location": root() + path})


@cache
def _style() -> Markup:
    sheets = sorted(files(__package__).joinpath("styles").iterdir(), key=lambda sheet: sheet.name)
    return Markup("\n".join(sheet.read_text(encoding="utf-8") for sheet in sheets))


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(style=_style(), frame=None, root=root, csrf_token=generate_csrf)
    environment.filters.update(counted=counted, number="{:,}".format, utc=_utc, with_code=_with_code)
    environment.tests["web_link"] = _is_web_link
    return environment


def _visible(value: Any) -> Any:
    """Neutralize the characters that reorder or hide text, which escaping lets through."""
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _with_code(text: str, addresses: Sequence[str]) -> Markup:
    """Sets the addresses apart from the sentence around them."""
    present = sorted((address for address in addresses if address and address in text), key=len, reverse=True)
    pattern = rf"(?<![\w.])({'|'.join(map(re.escape, present))})(?![\w\[-]|\.\w)"
    parts = map(plain, re.split(pattern, text) if present else [text])
    return Markup().join(Markup("<code>%s</code>") % part if index % 2 else part for index, part in enumerate(parts))


def _utc(moment: datetime | float | str) -> datetime:
    """Convert a time to UTC. One without a zone is in UTC already."""
    if not isinstance(moment, datetime):
        moment = datetime.fromisoformat(moment) if isinstance(moment, str) else datetime.fromtimestamp(moment, UTC)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _is_web_link(url: str | None) -> bool:
    """Whether a link is HTTP, HTTPS or relative. Requests and policies could name any scheme."""
    return bool(url and re.match(r"https?://|[^:]*(?:[/?#]|\Z)", url, re.IGNORECASE))
