"""An admin can make only tokens whose scope lies within their own."""

import pytest

from policysvc.model.run import Run
from policysvc.policy.configuration.config import Scope
from policysvc.service.access.identity import Grant, Identity, Kind, Role

PRODUCTION = Run("acme", "app", tags={"env": "prod"})


def admin_of(tag):
    return Identity("admin", Kind.TOKEN, (Grant(Role.ADMIN, Scope(tags=(tag,))),))


@pytest.mark.parametrize("own", ["*prod", "*prod*", "e*d", "env*", "*", "env=*", "*=prod", "env=prod", "env=dev"])
def test_an_admin_hands_on_a_tag_only_if_their_own_scope_covers_it(own):
    assert admin_of(own).administers(Scope(tags=("env=prod",))) == Scope(tags=(own,)).covers(PRODUCTION)


def test_a_pattern_for_keys_holds_narrower_keys():
    assert admin_of("*prod").administers(Scope(tags=("eu-prod",)))
