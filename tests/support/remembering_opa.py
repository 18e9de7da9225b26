"""A real OPA that is asked each question once, for the tests that judge every labelled plan many times."""

import hashlib
import json

from tests.support.shared_opa import SharedOpa


class RememberingOpa(SharedOpa):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._answers = {}

    def begin(self, bundle, document, *, strict=True):
        # A bundle's namespace is a hash of its rules and data.
        question = hashlib.sha256(json.dumps([bundle.namespace, strict, document]).encode()).digest()
        if question in self._answers:
            return lambda: json.loads(self._answers[question])
        pending = super().begin(bundle, document, strict=strict)

        def answer():
            result = pending()
            self._answers[question] = json.dumps(result)
            return result

        return answer
