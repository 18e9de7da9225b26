"""Works out who is calling: from a token, from a browser's sign-in, or from being on this machine."""

import hmac
import os
from urllib.parse import urlsplit

from flask import request, session

from policysvc.service.access.identity import API_TOKEN, LOCAL, Identity, Kind
from policysvc.service.access.people import Person
from policysvc.service.access.tokens import PREFIX, secret_digest
from policysvc.service.ledger.hashing import KeyedHash
from policysvc.service.settings import is_loopback
from policysvc.service.web.services import services
from policysvc.terraform.plan.model import Json

SIGN_IN = "sign_in"  # in the session
READING = ("GET", "HEAD")


def identify() -> Identity | None:
    """A browser repeats its credentials on requests that other sites cause, so only guarded forms may use them."""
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
    """The operator chooses the API token, which could be guessed from a plain hash."""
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
    """Loopback is also reached by a tunnel, a reverse proxy and any web page that the user has open."""
    relayed = "X-Forwarded-For" in request.headers or "Forwarded" in request.headers
    # Our pages send no referrer, so their forms have the origin "null". Those are guarded by their own token.
    is_form = request.method not in READING and not is_api_route() and request.origin == "null"
    other_site = not is_form and request.origin not in (None, request.host_url.rstrip("/"))
    return not relayed and not other_site and is_loopback(urlsplit(request.host_url).hostname or "")
