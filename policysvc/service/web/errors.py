"""One shape for every error, `{"error": {"code", "message"}}`, and a page in its place for a browser."""

import logging

from flask import Response, jsonify, request, session
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException, MethodNotAllowed
from werkzeug.http import HTTP_STATUS_CODES

from policysvc.model.errors import CannotJudge
from policysvc.service.database.engine import UNAVAILABLE
from policysvc.service.runs.judge_client import database_outage
from policysvc.service.web.auth import READING, SIGN_IN, is_api_route
from policysvc.service.web.console import return_path
from policysvc.service.web.pages.response import page
from policysvc.service.web.services import Refusal, services
from policysvc.service.web.sign_in import sign_in_page

log = logging.getLogger(__name__)

_ADVICE = {
    404: "There is no such route. /openapi.json lists them.",
    405: "This route does not take that method. The Allow header lists those it does.",
    413: "The request is too large for this route. docs/api.md gives the limits.",
}
_STALE_FORM = (
    "Nothing was changed: the form is out of date, or did not come from this service. "
    "Open its page again and send it once more. Forms need cookies."
)

_HEADINGS = {
    400: "That did not work",
    403: "Not allowed",
    404: "Not found",
    409: "That cannot be done",
    500: "Something went wrong",
    503: "Try again in a moment",
}
_NO_ROUTE = {
    404: "There is no page at this address. Check the link.",
    405: "This address is not a page that can be opened in this way.",
}


def error_response(error: Exception) -> Response:
    refusal = _as_refusal(error)
    response = _error_page(refusal) or jsonify(error={"code": refusal.code, "message": str(refusal)})
    response.status_code = refusal.status
    response.headers.update(refusal.headers)
    response.vary.add("Accept")
    if not response.is_json:
        response.headers.remove("WWW-Authenticate")  # it would put the browser's own pop-up over the sign-in page
    if refusal.status == 503:
        response.headers["Retry-After"] = "5"
    if request.url_rule:
        log.warning(str(refusal), extra={"route": request.url_rule.rule, "code": refusal.code})
    return response


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, CannotJudge):
        return Refusal(error.status, error.code, str(error))
    if isinstance(error, CSRFError):
        return Refusal(400, "bad_input", _STALE_FORM)
    if isinstance(error, HTTPException):
        status = error.code or 500
        code = {400: "bad_input", 413: "too_large"}.get(status, error.name.lower().replace(" ", "_"))
        headers = {"Allow": ", ".join(error.valid_methods or ())} if isinstance(error, MethodNotAllowed) else {}
        return Refusal(status, code, _ADVICE.get(status, str(error.description)), headers)
    if isinstance(error, UNAVAILABLE):
        services().write_probe.expire()
        return _as_refusal(database_outage(error))
    log.error("A request failed", exc_info=error)
    return Refusal(500, "internal_error", "policysvc failed unexpectedly. The service's log has the place.")


def _error_page(refusal: Refusal) -> Response | None:
    """Return the error as a page, or None for a client that prefers JSON. Changes under /v1 always get JSON."""
    prefers_html = request.accept_mimetypes.best_match(("application/json", "text/html")) == "text/html"
    if not prefers_html or (is_api_route() and request.method not in READING):
        return None
    if refusal.status == 401:
        return sign_in_page(return_path(), _why_signed_out(refusal))
    heading = _HEADINGS.get(refusal.status, HTTP_STATUS_CODES.get(refusal.status, "Error"))
    message = str(refusal) if request.url_rule else _NO_ROUTE.get(refusal.status, str(refusal))
    form_path = None if request.method in READING else return_path()
    return page("error.html", status=refusal.status, heading=heading, message=message, form_path=form_path)


def _why_signed_out(refusal: Refusal) -> str | None:
    if request.method not in READING:
        return "You are not signed in, so nothing was changed. Sign in and try again."
    if SIGN_IN in session:
        return "Your sign-in has ended. Sign in again."
    if "Authorization" in request.headers:
        return "That token is wrong, revoked or expired."
    return str(refusal) if refusal.code == "no_api_token" else None
