"""What the views work with."""

from dataclasses import dataclass

from flask import current_app
from sqlalchemy import Engine

from policysvc.service.settings import Settings


@dataclass(frozen=True)
class Services:
    settings: Settings
    engine: Engine


def services() -> Services:
    found: Services = current_app.extensions["policysvc"]
    return found
