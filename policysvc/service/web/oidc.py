"""Talks to the identity provider through Authlib, and puts its failures into words."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Semaphore
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import MismatchingIssuerError
from authlib.integrations.flask_client import FlaskIntegration, FlaskOAuth2App
from authlib.integrations.requests_client import OAuth2Session
from flask import request, session

from policysvc.service.access.people import SignInFailed
from policysvc.service.outbound import Session, describe_failure, origin_of, untrusted_certificate
from policysvc.service.settings import DISCOVERY_PATH, OidcSettings
from policysvc.terraform.plan.model import Json

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10
_MAX_CALLS = 8  # a provider that hangs must not hold the threads that answer TFE
# Authlib takes the shape of each document on trust.
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RuntimeError)
_CHECK_ISSUER = "Ask an admin to check POLICYSVC_OIDC_ISSUER."
_ADVICE = {
    "access_denied": "Try again, or ask an admin to assign you to this application.",
    "invalid_client": "Ask an admin to check POLICYSVC_OIDC_CLIENT_ID and POLICYSVC_OIDC_CLIENT_SECRET.",
    "invalid_scope": "Ask an admin to check POLICYSVC_OIDC_SCOPES.",
}


class _ProviderSession(OAuth2Session):
    def __init__(self, ca_bundle: Path | None, **options: Any) -> None:
        super().__init__(default_timeout=TIMEOUT_SECONDS, **options)
        self.adapters = Session(ca_bundle).adapters


class IdentityProvider:
    """An OpenID Connect client. It is first called at a sign-in, so the service works while the provider is away."""

    def __init__(self, oidc: OidcSettings, ca_bundle: Path | None) -> None:
        self.settings = oidc
        self._permits = Semaphore(_MAX_CALLS)
        self._client = FlaskOAuth2App(
            FlaskIntegration("oidc"),
            "oidc",
            client_id=oidc.client_id,
            client_secret=oidc.client_secret,
            server_metadata_url=oidc.issuer + DISCOVERY_PATH,
            client_kwargs={"scope": " ".join(oidc.scopes), "code_challenge_method": "S256"},
        )
        self._client.client_cls = partial(_ProviderSession, ca_bundle)  # type: ignore[assignment]

    def begin(self, redirect_uri: str | None, next_path: str) -> str:
        """Return where to send the browser. Its cookie holds the attempt, so any replica can finish it."""
        with self._calling():
            attempt = self._client.create_authorization_url(redirect_uri)
        url: str = attempt.pop("url")
        self._client.save_authorize_data(redirect_uri=redirect_uri, next_path=next_path, **attempt)
        return url

    def next_path(self) -> str | None:
        """Return where this request's attempt leads, or None if this browser began no such attempt."""
        attempt = self._client.framework.get_state_data(session, request.args.get("state"))
        return str(attempt["next_path"]) if attempt else None

    def finish(self) -> tuple[Json, Json]:
        """Return the claims of the ID token and of UserInfo. Some providers put groups only in the second."""
        audience = {"aud": {"essential": True, "value": self.settings.client_id}}
        with self._calling():
            token = self._client.authorize_access_token(claims_options=audience)
            if "id_token" not in token:
                raise SignInFailed(502, "The identity provider sent no ID token. It must allow the scope openid.")
            has_user_info = "userinfo_endpoint" in self._client.load_server_metadata()
            return dict(token["userinfo"]), dict(self._client.userinfo(token=token) if has_user_info else {})

    @contextmanager
    def _calling(self) -> Iterator[None]:
        if not self._permits.acquire(blocking=False):
            raise SignInFailed(503, "Too many sign-ins are waiting for the identity provider. Try again in a minute.")
        try:
            yield
        except MismatchingIssuerError:
            raise SignInFailed(502, f"The identity provider calls itself by another issuer. {_CHECK_ISSUER}") from None
        except AuthlibBaseError as error:
            raise _refused(error) from None
        except _MALFORMED as error:
            log.warning("The identity provider's answer could not be read", exc_info=error)
            raise SignInFailed(502, f"The identity provider's answer is not OpenID Connect. {_CHECK_ISSUER}") from None
        except requests.RequestException as error:
            raise SignInFailed(502, self._unreachable(error)) from None
        finally:
            self._permits.release()

    def _unreachable(self, error: requests.RequestException) -> str:
        origin = origin_of(str(error.request and error.request.url)) or self.settings.issuer
        if isinstance(error, requests.exceptions.SSLError):
            reason = untrusted_certificate(error) or describe_failure(error, origin)
            advice = "If a private CA signs its certificate, ask an admin to set POLICYSVC_CA_BUNDLE."
            return f"There is no secure connection to the identity provider: {reason}. {advice}"
        if error.response is None:
            return f"The identity provider cannot be reached: {describe_failure(error, origin)}. Try again later."
        status = error.response.status_code
        advice = _CHECK_ISSUER if status == 404 else "Try again later."
        return f"The identity provider at {origin} answered with HTTP {status}. {advice}"


def _refused(error: AuthlibBaseError) -> SignInFailed:
    reason = ": ".join(str(part).rstrip(".") for part in (error.error, error.description) if part)[:400]
    advice = _ADVICE.get(str(error.error), "Try again, and show this to an admin if it happens again.")
    return SignInFailed(403, f"The identity provider did not confirm who you are ({reason}). {advice}")
