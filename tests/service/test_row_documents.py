"""Rows as the API shows them."""

import pytest
import sqlalchemy as sa

from policysvc.service.database.values import row_document


@pytest.mark.parametrize(("seconds", "shown"), [(None, None), (0, None), (86_400, "1970-01-02T00:00:00Z")])
def test_a_time_that_is_not_known_is_null(seconds, shown):
    with sa.create_engine("sqlite://").connect() as connection:
        row = connection.execute(sa.select(sa.literal(seconds).label("seen_at"), sa.literal(0).label("done"))).one()
    assert row_document(row, "seen_at", "done") == {"seen_at": shown, "done": 0}
