"""Who is calling, and which routes and workspaces they may use. No view is served unless it declares a rule."""

import hmac
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from urllib.parse import urlsplit

from flask import Flask, current_app, g, request, session

from policysvc.model.run import Run
from policysvc.service.access.identity import API_TOKEN, LOCAL, RIGHTS, Forbidden, Identity, Kind, Right
from policysvc.service.access.people import Person
from policysvc.service.access.reach import Reach
from policysvc.service.access.tokens import PREFIX, secret_digest
from policysvc.service.hashing import KeyedHash
from policysvc.service.ledger.workspace import last_known, tfe_id_of
from policysvc.service.settings import is_loopback
from policysvc.service.tfe.run_facts import with_tfe_facts
from policysvc.service.tfe.task import signing_key
from policysvc.service.web.services import Refusal, services
from policysvc.terraform.plan.model import Json

View = TypeVar("View", bound=Callable[..., object])

MAX_SIGNED_BYTES = 1024 * 1024

SIGN_IN = "sign_in"  # in the session
READING = ("GET", "HEAD")


@dataclass(frozen=True)
class AccessRule:
    right: Right | None = None
    signature_header: str | None = None

    def __call__(self, view: View) -> View:
        vars(view)["access_rule"] = self
        return view


public = AccessRule()


def needs(right: Right) -> AccessRule:
    """Require a right for a view. The view must keep to `reach()`, which is where the caller has that right."""
    return AccessRule(right=right)


def require_signature(header: str) -> AccessRule:
    """Require a body that is signed with one of our HMAC keys, which the view then finds in `g.hmac_key`."""
    return AccessRule(signature_header=header)


def guard(app: Flask) -> None:
    """Enforce each view's access rule. Call this once all routes are registered."""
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
    """Return the workspaces in which the caller has a right, by default the route's own."""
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


def identify() -> Identity | None:
    """Work out the caller. A browser's credentials count only for reads and guarded forms, against CSRF."""
    token = _presented_token()
    if token.startswith(PREFIX) or (token and not trusts_local_callers()):
        return identify_token(token)
    if (request.method in READING or not is_api_route()) and (identity := _signed_in()):
        return identity
    return LOCAL if trusts_local_callers() and _is_local() else None


def identify_token(token: str) -> Identity | None:
    api_token = services().settings.api_token
    if api_token and hmac.compare_digest(os.fsencode(token), os.fsencode(api_token)):
        return API_TOKEN
    return services().tokens.identify(secret_digest(token)) if token.startswith(PREFIX) else None


def token_proof(identity: Identity, token: str) -> Json:
    """Return what a sign-in stores of its token. The operator chooses the API token, so its hash is keyed."""
    return {"digest": secret_digest(token) if identity.kind is Kind.TOKEN else _keyed(token)}


def trusts_local_callers() -> bool:
    return services().settings.api_token is None and services().settings.oidc is None


def is_api_route() -> bool:
    return request.path.startswith("/v1/")


def _presented_token() -> str:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return os.fsdecode(value.strip().encode("latin-1"))
    if request.method in READING and request.authorization and request.authorization.type == "basic":
        return request.authorization.password or ""
    return ""


def _signed_in() -> Identity | None:
    match services().sign_ins.find(str(session[SIGN_IN])) if SIGN_IN in session else None:
        case Kind.PERSON, proof if oidc := services().settings.oidc:
            return Person(**proof).identity(oidc)
        case Kind.TOKEN, proof:
            return services().tokens.identify(proof["digest"])
        case Kind.API_TOKEN, proof if (token := services().settings.api_token) and proof["digest"] == _keyed(token):
            return API_TOKEN
    return None


def _keyed(token: str) -> str:
    return KeyedHash(services().settings.secret)(token)


def _is_local() -> bool:
    """Whether the caller is on this machine. A tunnel, a proxy and any open web page also reach loopback."""
    relayed = "X-Forwarded-For" in request.headers or "Forwarded" in request.headers
    # Our pages send no referrer, so their forms have the origin "null". Those are guarded by their own token.
    is_form = request.method not in READING and not is_api_route() and request.origin == "null"
    other_site = not is_form and request.origin not in (None, request.host_url.rstrip("/"))
    return not relayed and not other_site and is_loopback(urlsplit(request.host_url).hostname or "")


def require_in_scope(run: Run) -> Any:
    """Check the scope by the ledger alone, so that an outsider cannot make us ask TFE. Return any known row."""
    known = last_known(services().engine, run)
    is_described = known is not None and known.removed_at is None
    project, tags = (known.project, known.tags) if is_described else (None, None)
    reach().require_described(replace(run, project=project, tags=tags))
    return known


def admitted(run: Run) -> Run:
    """Return the run with TFE's facts, if it is in scope. The caller's count only where TFE has never given any."""
    known = require_in_scope(run)
    is_described = known is not None and (known.project is not None or known.tags is not None)
    if api := services().settings.tfe_api():
        run = with_tfe_facts(run, api, is_in_tfe=is_described)
    elif is_described:
        run = replace(run, project=known.project or run.project, tags=run.tags if known.tags is None else known.tags)
    if known is not None and tfe_id_of(run) not in (None, known.tfe_id):
        reach().require_described(run)  # another workspace has the name now
    return run
