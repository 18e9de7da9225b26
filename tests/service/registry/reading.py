"""Reads a source as a judge does, and fetches its modules as the order's sender does."""

import io
import pickle

from policysvc.model.limits import Limits
from policysvc.service.fairness import Owner
from policysvc.service.retry import Deadline
from policysvc.service.runs.judging import Fetcher
from policysvc.service.runs.needs import FetchNeeded, install_fetched_modules
from policysvc.terraform.source.tree import Source


def sent(message):
    return pickle.loads(pickle.dumps(message))


class SourceReader:
    def __init__(self, settings):
        self.rounds = []  # the modules that each one needed
        self._fetcher = Fetcher(settings)

    def read(self, archive, working_directory, plan, origin):
        fetched, downloads = {}, self._fetcher.downloads(origin)
        while True:
            source = Source.from_archive(io.BytesIO(archive), working_directory, Limits())
            try:
                return source, install_fetched_modules(source, plan, sent(fetched))
            except FetchNeeded as needs:
                self.rounds.append([need.address.path for need in needs.args])
                fetched |= self._fetcher.fetch(sent(needs).args, Owner(), downloads, Deadline(60))
