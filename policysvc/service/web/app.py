"""The Flask application."""

import hmac
from pathlib import Path

from flask import Flask, Response, request
from flask_wtf.csrf import CSRFProtect

from policysvc.service import metrics
from policysvc.service.settings import Settings
from policysvc.service.web import (
    approvals,
    audit,
    check,
    console,
    health,
    ledger,
    manual,
    names,
    policies,
    reports,
    run_task,
    runs,
    sign_in,
    tokens,
    workspaces,
)
from policysvc.service.web.auth import guard
from policysvc.service.web.errors import error_response
from policysvc.service.web.services import Services
from policysvc.service.web.uploads import MemoryRequest

_ROUTES = (
    approvals,
    audit,
    check,
    console,
    health,
    ledger,
    manual,
    names,
    policies,
    reports,
    run_task,
    runs,
    sign_in,
    tokens,
    workspaces,
)


def create_app(settings: Settings, folder: Path) -> Flask:
    """Build the application. `folder` holds the judges' sockets."""
    app = Flask(__name__, static_folder=None)
    app.request_class = MemoryRequest
    app.config["MAX_CONTENT_LENGTH"] = 1024 * 1024  # /v1/check sets its own
    app.extensions["policysvc"] = Services(settings, folder)
    for routes in _ROUTES:
        app.register_blueprint(routes.blueprint)
    _configure_sessions(app, settings)
    guard(app)
    app.register_error_handler(Exception, error_response)
    app.after_request(_finish)
    return app


def _configure_sessions(app: Flask, settings: Settings) -> None:
    app.secret_key = hmac.digest(settings.secret, b"policysvc sessions", "sha256")
    app.config.update(
        SESSION_COOKIE_NAME="policysvc",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=(settings.public_url or "").startswith("https://"),
        WTF_CSRF_CHECK_DEFAULT=False,  # `guard` checks every form; the API takes no cookie for a change
        WTF_CSRF_TIME_LIMIT=None,
        WTF_CSRF_SSL_STRICT=False,  # behind a proxy, our host is not the one that the browser saw
    )
    CSRFProtect(app)


def _finish(response: Response) -> Response:
    response.headers.setdefault("X-Content-Type-Options", "nosniff")
    response.headers.setdefault("Cache-Control", "no-store")
    # The route's pattern, not its path: a report's path is a secret.
    metrics.requests.labels(request.url_rule.rule if request.url_rule else "other", response.status_code).inc()
    return response
