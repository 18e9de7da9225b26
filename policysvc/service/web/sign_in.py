"""Signs a browser in and out."""

import logging
import re
from dataclasses import asdict
from typing import TYPE_CHECKING
from urllib.parse import urlencode, urlsplit

from flask import Blueprint, Response, current_app, request, session
from flask.blueprints import BlueprintSetupState

from policysvc.service.access.identity import Identity, NotFound, Right
from policysvc.service.access.people import Person, SignInFailed, has_too_many_groups
from policysvc.service.web.auth import SIGN_IN, identify_token, public, token_proof
from policysvc.service.web.pages.response import page, see_other
from policysvc.service.web.services import services
from policysvc.terraform.plan.model import Json

if TYPE_CHECKING:
    from policysvc.service.web.oidc import IdentityProvider

log = logging.getLogger(__name__)
blueprint = Blueprint("sign_in", __name__)

_OWN_PATH = re.compile(r"[\w-]+(/[\w-][\w.-]*)*([?#][!-~]*)?", re.ASCII)
_MAX_NEXT_LENGTH = 600  # the cookie holds up to five, in 4 KB
_NO_ATTEMPT = "This sign-in took over an hour, was used already, or began in another browser. Try again."
_TOO_MANY_GROUPS = (
    "You are in too many groups for the identity provider to list them. "
    "Ask an admin to have it send only the groups that are assigned to this application."
)


@blueprint.record
def _add_provider(state: BlueprintSetupState) -> None:
    settings = state.app.extensions["policysvc"].settings
    if settings.oidc:  # Authlib takes memory, so only a service with single sign-on imports it
        from policysvc.service.web.oidc import IdentityProvider

        state.app.extensions["oidc"] = IdentityProvider(settings.oidc, settings.ca_bundle)


@blueprint.get("/sign-in")
@public
def show_sign_in() -> Response:
    return sign_in_page(request.args.get("next", ""))


@blueprint.post("/sign-in")
@public
def sign_in_with_token() -> Response:
    token, next_path = request.form.get("token", "").strip(), request.form.get("next", "")
    identity = identify_token(token)
    if identity is None:
        return sign_in_page(next_path, "That token is wrong, revoked or expired.", 401)
    if not identity.may(Right.READ):
        problem = f"{identity.name} is a {identity.grants[0].role}'s token, which can read nothing here."
        return sign_in_page(next_path, f"{problem} Ask an admin for a viewer's or an approver's token.", 403)
    return _begin(identity, token_proof(identity, token), next_path)


@blueprint.get("/sign-in/start")
@public
def go_to_provider() -> Response:
    """Redirect to the identity provider. It is a GET, since the pages' CSP lets no form lead to another site."""
    next_path = _own_path(request.args.get("next", ""))
    if len(next_path) > _MAX_NEXT_LENGTH:
        next_path = urlsplit(next_path).path[:_MAX_NEXT_LENGTH]
    try:
        url = _provider().begin(services().settings.link("sign-in/callback"), next_path)
    except SignInFailed as failure:
        return _failed(next_path, failure)
    return Response(status=303, headers={"Location": url})


@blueprint.get("/sign-in/callback")
@public
def return_from_provider() -> Response:
    provider = _provider()
    next_path = provider.next_path()
    if next_path is None:  # before anything else, so that a link cannot put its own words on our page
        return sign_in_page("", _NO_ATTEMPT, 400)
    try:
        id_token, user_info = provider.finish()
    except SignInFailed as failure:
        return _failed(next_path, failure)
    person = Person.from_claims(provider.settings, id_token, user_info)
    if identity := person.identity(provider.settings):
        return _begin(identity, asdict(person), next_path)
    if has_too_many_groups(provider.settings, id_token):
        return _failed(next_path, SignInFailed(403, _TOO_MANY_GROUPS))
    log.warning("A person's groups have no role", extra={"person": person.name})
    return sign_in_page(next_path, status=403, without_role=person)


@blueprint.post("/sign-out")
@public
def sign_out() -> Response:
    _end()
    return see_other("sign-in")


def sign_in_page(
    next_path: str, problem: str | None = None, status: int = 200, without_role: Person | None = None
) -> Response:
    settings = services().settings
    response = page(
        "sign_in.html",
        next_path=next_path,
        problem=problem,
        tried_token="token" in request.form,
        without_role=without_role,
        provider=settings.oidc and urlsplit(settings.oidc.issuer).hostname,
        groups_claim=settings.oidc and settings.oidc.groups_claim,
        # The provider returns to the public URL, so the attempt's cookie must be set there.
        start_url=settings.link(f"sign-in/start?{urlencode({'next': next_path})}"),
    )
    response.status_code = status
    return response


def _provider() -> "IdentityProvider":
    provider: IdentityProvider | None = current_app.extensions.get("oidc")
    if provider is None:
        raise NotFound("Single sign-on is not set up. Sign in with a token, or set POLICYSVC_OIDC_ISSUER.")
    return provider


def _failed(next_path: str, failure: SignInFailed) -> Response:
    log.warning("A sign-in failed", extra={"cause": str(failure)})
    return sign_in_page(next_path, str(failure), failure.status)


def _own_path(next_path: str) -> str:
    return next_path if _OWN_PATH.fullmatch(next_path) else ""


def _begin(identity: Identity, proof: Json, next_path: str) -> Response:
    _end()
    session[SIGN_IN] = services().sign_ins.begin(identity, proof)
    return see_other(_own_path(next_path))


def _end() -> None:
    if SIGN_IN in session:
        services().sign_ins.end(str(session[SIGN_IN]))
    session.clear()
