"""Work that is remembered between evaluations gives what fresh work gives."""

import pytest

from policysvc.terraform.source.budget import Budget
from policysvc.terraform.source.evaluate import evaluate
from policysvc.terraform.source.memo import LARGE, Memo
from policysvc.terraform.source.parse import parse_expression
from policysvc.terraform.source.values import Sensitive, Unknown

TEXTS = [f"key{number}" for number in range(LARGE)]


@pytest.mark.parametrize("first", ["key7", 7, ["key7"], Sensitive("key7"), [Sensitive("a")], Unknown("pending", "a")])
@pytest.mark.parametrize(
    "text",
    [
        'index(items, "key7")',
        'index(items, "7")',
        'contains(items, "key7")',
        'contains(items, "absent")',
        'index(keys(zipmap(items, items)), "key9")',
        "distinct(items)",
        "jsonencode(items)",
        "sensitive(items)",
    ],
)
def test_a_remembered_result_is_the_fresh_one(text, first):
    scope, memo = {"items": [first, *TEXTS]}.get, Memo(Budget.steps_of_data)
    fresh = evaluate(parse_expression(text), scope, Budget())
    assert [evaluate(parse_expression(text), scope, Budget(memo=memo)) for _ in range(2)] == [fresh, fresh]


def test_a_remembered_collection_is_still_paid_for():
    scope, memo = {"items": TEXTS}.get, Memo(Budget.steps_of_data)
    assert evaluate(parse_expression("length(items)"), scope, Budget(memo=memo)) == LARGE
    assert "too large" in evaluate(parse_expression("length(items)"), scope, Budget(LARGE, memo)).reason
