"""Everything that is known about a plan's resources and providers, and what of it may be shown."""

from functools import cached_property, partial
from typing import TYPE_CHECKING

from policysvc.inventory.sensitive import computed_forms, find_secrets, public_places, public_texts
from policysvc.inventory.steps import Steps
from policysvc.redaction.secrets import PlanSecrets
from policysvc.redaction.source_text import PublicSource

if TYPE_CHECKING:
    from policysvc.inventory.renames import Renames


class Inventory(Steps):
    """The facts of `Steps`, with what may be shown of them: the secrets, the public source and suggested names."""

    _computed_count = 0  # of the secrets that evaluating source has given

    @cached_property
    def secrets(self) -> PlanSecrets:
        return find_secrets(self, self.root)

    def updated_secrets(self) -> PlanSecrets:
        """Return the secrets with those computed since they were found, as source is evaluated on demand."""
        secrets, computed = self.secrets, self.resolver.computed_secrets
        if len(computed) > self._computed_count:
            secrets.add(computed_forms(computed[self._computed_count :]))
            self._computed_count = len(computed)
        return secrets

    @cached_property
    def public_source(self) -> PublicSource:
        texts, places = partial(public_texts, self), partial(public_places, self)
        return PublicSource(self.source, lambda: self.secrets.in_own_words, self.facts.secret_names(), texts, places)

    @cached_property
    def renames(self) -> "Renames":
        # Only a finding about a name needs this, so most checks do not load it.
        from policysvc.inventory.renames import Renames

        return Renames(self, self.secrets, self.public_source)
