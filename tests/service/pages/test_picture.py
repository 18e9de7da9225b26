import json
from itertools import product

import pytest

from policysvc.render.overview import UNKNOWN_REGION
from policysvc.service.web.pages.picture import NARROW, WIDE, draw, shortened_apart
from tests.service.pages.samples import judged, judged_case, queues_everywhere


def in_one_region(*roles):
    document = queues_everywhere(regions=len(roles), names=1)
    for provider, role in zip(document["configuration"]["provider_config"].values(), roles, strict=True):
        provider["expressions"] = {"region": {"constant_value": "eu-west-1"}} | role
    return document


def role_in(account):
    return {"assume_role": [{"role_arn": {"constant_value": f"arn:aws:iam::{account}:role/deploy"}}]}


@pytest.mark.parametrize(
    ("roles", "accounts"),
    [
        ((role_in("111111111111"), role_in("222222222222")), ["111111111111", "222222222222"]),
        ((role_in("111111111111"), role_in("111111111111")), ["111111111111"]),
        (({}, {}), ["unknown account"]),
        (({}, {"profile": {"constant_value": "other"}}), ["unknown account 1", "unknown account 2"]),
    ],
)
def test_a_region_has_a_box_for_each_account(opa, roles, accounts):
    _, summary = judged(opa, in_one_region(*roles))
    for layout in (WIDE, NARROW):
        boxes = [box for box in draw(summary, layout).boxes if box.column is layout.regions]
        assert [(box.label, box.detail) for box in boxes] == [("eu-west-1", account) for account in accounts]


def test_an_account_from_a_sensitive_variable_is_masked(opa):
    document = in_one_region({"assume_role": [{"role_arn": {"references": ["var.role"]}}]})
    document["variables"] = {"role": {"value": "arn:aws:iam::314159265358:role/deploy"}}
    document["configuration"]["root_module"]["variables"] = {"role": {"sensitive": True}}
    _, summary = judged(opa, document)
    assert summary["regions"][0]["account"]
    assert "314159265358" not in json.dumps(summary)


def test_deletions_are_drawn(opa):
    document = queues_everywhere(regions=1, names=3)
    change = {"actions": ["delete"], "before": {"name": "old"}, "after": None, "after_unknown": {}}
    document["resource_changes"][0]["change"] = change
    _, summary = judged(opa, document)
    assert draw(summary, WIDE).boxes[-1].detail == "1 to delete, 2 to create"
    assert draw(summary, NARROW).boxes[-1].note == "2 \N{MINUS SIGN}1"


def test_an_unknown_region_is_not_drawn_like_a_clean_one(opa):
    document = queues_everywhere(regions=2, names=1)
    document["configuration"]["provider_config"]["aws.site1"]["expressions"] = {}
    picture = draw(judged(opa, document)[1], NARROW)
    assert [box.label for box in picture.boxes if box.is_unknown] == [UNKNOWN_REGION]
    assert sorted(line.kind for line in picture.lines) == ["route", "unknown"]


def test_long_labels_show_where_they_differ():
    labels = [f"aws.production_{site}_network_primary" for site in ("dublin", "london")]
    assert list(shortened_apart(labels, 17).values()) == ["…tion_dublin_net…", "…tion_london_net…"]


def test_labels_that_differ_in_many_places_stay_apart():
    labels = [f"aws.production_{a}_{'x' * 30}_{b}_network_primary" for a, b in product("abcd", repeat=2)]
    short = shortened_apart(labels, 17).values()
    assert (len(set(short)), max(map(len, short))) == (16, 17)


def test_no_two_providers_look_alike_on_a_phone(opa):
    _, summary = judged_case(opa, "lambda_all_regions")
    labels = [box.label for box in draw(summary, NARROW).boxes if box.column is NARROW.providers]
    assert len(set(labels)) == len(labels) == 14
