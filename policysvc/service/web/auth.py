"""Who may call a route. Every view declares a rule, and none is served without one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from flask import Flask, current_app, g, request

from policysvc.service.access.identity import RIGHTS, Forbidden, Identity, Right
from policysvc.service.access.reach import Reach
from policysvc.service.tfe.signature import signing_key
from policysvc.service.web.callers import READING, identify, is_api_route, trusts_local_callers
from policysvc.service.web.errors import Refusal
from policysvc.service.web.services import services

View = TypeVar("View", bound=Callable[..., object])

MAX_SIGNED_BYTES = 1024 * 1024


@dataclass(frozen=True)
class AccessRule:
    right: Right | None = None
    signature_header: str | None = None

    def __call__(self, view: View) -> View:
        vars(view)["access_rule"] = self
        return view


public = AccessRule()


def needs(right: Right) -> AccessRule:
    """The view must keep to `reach()`, which is where the caller has the right."""
    return AccessRule(right=right)


def require_signature(header: str) -> AccessRule:
    """The body must be signed with one of our HMAC keys, which the view then finds in `g.hmac_key`."""
    return AccessRule(signature_header=header)


def guard(app: Flask) -> None:
    """Call it once all routes are registered."""
    if bare := [name for name, view in app.view_functions.items() if not hasattr(view, "access_rule")]:
        raise RuntimeError(f"These views declare no access rule: {', '.join(bare)}")
    app.before_request(_enforce)


def known_caller() -> Identity | None:
    if "caller" not in g:
        g.caller = identify()
    found: Identity | None = g.caller
    return found


def caller() -> Identity:
    if identity := known_caller():
        return identity
    if trusts_local_callers() and "Authorization" not in request.headers:
        raise Refusal(401, "no_api_token", "Only local callers are served without a token. Set POLICYSVC_API_TOKEN.")
    raise Refusal(
        401,
        "no_api_token" if trusts_local_callers() else "bad_token",
        "The API token is missing, wrong, revoked or expired. Send `Authorization: Bearer <POLICYSVC_API_TOKEN>`.",
        {"WWW-Authenticate": f'{"Basic" if request.method in READING else "Bearer"} realm="policysvc"'},
    )


def reach(right: Right | None = None) -> Reach:
    """By default, of the route's own right."""
    scopes = tuple(caller().scopes(right or g.right))
    # A request that only reads moves no workspace into a scope, so it works each out once.
    known: dict[object, Reach] = g.setdefault("reaches", {}) if request.method in READING else {}
    return known.setdefault(scopes, Reach(services().engine, scopes))


def require_right(right: Right) -> None:
    if not caller().may(right):
        roles = " or ".join(role for role, rights in RIGHTS.items() if right in rights)
        raise Forbidden(f"This needs the role {roles}, which {caller().name} does not have. Ask an admin.")


def _enforce() -> None:
    if request.endpoint is None or request.method == "OPTIONS":  # Flask answers these itself
        return
    rule: AccessRule = vars(current_app.view_functions[request.endpoint])["access_rule"]
    if rule.signature_header:
        _verify_signature(rule.signature_header)
    if rule.right:
        require_right(rule.right)
        g.right = rule.right
    if request.method not in READING and not is_api_route():
        current_app.extensions["csrf"].protect()


def _verify_signature(header: str) -> None:
    keys = services().settings.hmac_keys
    if not keys:
        raise Refusal(401, "no_hmac_key", "This route is off. Set POLICYSVC_HMAC_KEY and give TFE that key.")
    request.max_content_length = MAX_SIGNED_BYTES
    g.hmac_key = signing_key(request.get_data(), request.headers.get(header, ""), keys)
    if g.hmac_key is None:
        cause = "does not match the body" if request.headers.get(header) else "is missing or empty"
        raise Refusal(401, "bad_signature", f"{header} {cause}. Give TFE the key in POLICYSVC_HMAC_KEY.")
