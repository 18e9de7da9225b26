"""What the views work with."""

from pathlib import Path
from threading import Semaphore

from flask import current_app

from policysvc.service.holding import Holding
from policysvc.service.judges import Judges
from policysvc.service.settings import Settings
from policysvc.storage.database import open_database
from policysvc.storage.history import History
from policysvc.storage.intake import Intake
from policysvc.storage.queue import Queue

_MAX_CHECKS = 32  # half of the HTTP threads: the rest are kept for run tasks and probes


class Services:
    def __init__(self, settings: Settings, folder: Path) -> None:
        self.settings = settings
        self.engine = open_database(settings.database_url)
        self.intake = Intake(self.engine, settings.max_queue)
        self.queue = Queue(self.engine, settings.lease_seconds)
        self.history = History(self.engine, settings.report_days)
        self.judges = Judges(folder)
        self.holding = Holding(settings.judges, settings.limits)
        self.check_places = Semaphore(_MAX_CHECKS)


def services() -> Services:
    found: Services = current_app.extensions["policysvc"]
    return found
