"""Real OPA for a whole session of tests."""

import os
import threading
from collections import deque

from policysvc.model.limits import Limits
from policysvc.policy.opa.client import Opa
from policysvc.policy.opa.servers import OwnProcess
from policysvc.policy.sets.loading import builtin_set


class SharedOpa(Opa):
    """Keeps the built-in rules in one process, and gives a test that brings new rules another.

    OPA compiles all that it holds on each load, so in a single process each test would pay for all before it.
    """

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._built_in = {bundle.namespace for bundle in builtin_set().bundles}
        self._others = deque()  # the one before the newest may still be answering
        self._in_newest, self._started_by = set(), None
        self._choosing = threading.Lock()

    def begin(self, bundle, document, *, strict=True):
        opa = super() if bundle.namespace in self._built_in else self._opa_for(bundle)
        return opa.begin(bundle, document, strict=strict)

    def close(self):
        for opa in (*self._others, super()):
            opa.close()

    def _opa_for(self, bundle):
        test = os.environ["PYTEST_CURRENT_TEST"]
        with self._choosing:
            if bundle.namespace not in self._in_newest and test != self._started_by:
                self._others.append(Opa(OwnProcess(), Limits()))
                self._in_newest, self._started_by = set(), test
                if len(self._others) > 2:
                    self._others.popleft().close()
            self._in_newest.add(bundle.namespace)
            return self._others[-1]
