"""The lists of releases and syncs match `organization` as the other lists do."""

from policysvc.service.access.identity import SERVICE
from policysvc.service.access.reach import Reach
from policysvc.service.ledger.operating import past_releases, record_release
from policysvc.service.ledger.syncs import Syncs

ORGANIZATIONS = ("acme", "acme-dev", "other")
FILTERS = [("acme", {"acme"}), ("ACME", {"acme"}), ("ac*", {"acme", "acme-dev"}), ("ac", set()), ("acme_dev", set())]


def test_releases(engine):
    with engine.begin() as connection:
        for name in ORGANIZATIONS:
            record_release(connection, SERVICE, organization=name, workspace="app", entries=1, reason="deleted")
    for pattern, expected in FILTERS:
        assert {each["organization"] for each in past_releases(engine, Reach(engine), 9, pattern)} == expected


def test_syncs(engine):
    syncs = Syncs(engine, 20)
    for name in ORGANIZATIONS:
        syncs.request(SERVICE, name)
    for pattern, expected in FILTERS:
        assert {each["organization"] for each in syncs.recent(Reach(engine), 9, pattern)} == expected
