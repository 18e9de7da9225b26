"""Who goes next: at the judges, in the queue, and for a large file's permit."""

from random import Random

import pytest

from policysvc.model.limits import MIB, Limits
from policysvc.service.fairness import MAX_LEASED_RUNS, FairQueue, FairSemaphore, Overloaded, Owner, admitted
from policysvc.service.retry import Deadline
from policysvc.service.runs.intake import Intake, NewRun
from policysvc.service.runs.memory_budget import PLAN, MemoryBudget
from policysvc.service.runs.queue import Queue

BUSY, NEIGHBOUR, STRANGER = Owner("acme", "busy"), Owner("acme", "other"), Owner("other", "other")
LARGE = bytes(5 * MIB)


def test_one_judge_goes_round_the_organizations_and_their_workspaces():
    line, served = FairQueue(), []
    for ticket, owner in enumerate([BUSY] * 3 + [NEIGHBOUR] + [STRANGER] * 2):
        line.join(ticket, owner)
    while line.waiting:
        ticket = line.in_order()[0]
        served.append(line.waiting[ticket])
        line.admit(ticket)
        line.leave(ticket)
    assert served == [BUSY, STRANGER, NEIGHBOUR, STRANGER, BUSY, BUSY]


def test_full_room_has_places_for_newcomers_up_to_a_bound():
    room = FairSemaphore(32)
    assert sum(room.take(object(), BUSY, 0) for _ in range(99)) == 32
    assert sum(room.take(object(), Owner("acme", str(number)), 0) for number in range(99)) == 4
    assert sum(room.take(object(), Owner(str(number), ""), 0) for number in range(99)) == 4


@pytest.mark.parametrize(
    ("in_hand", "at_judges", "expected"),
    [(0, 0, 6), (100, 0, 6), (8, 8, 0), (MAX_LEASED_RUNS, 0, 0)],
    ids=["idle", "all wait for TFE", "no slot", "no thread"],
)
def test_newcomers_are_leased_past_a_backlog(in_hand, at_judges, expected):
    queued = dict.fromkeys(map(str, range(50)), BUSY) | {"neighbour": NEIGHBOUR, "stranger": STRANGER}
    chosen = admitted(queued, [BUSY] * in_hand, [BUSY] * at_judges, judges=1)
    assert set(chosen) == {"neighbour", "stranger", *map(str, range(expected))}


def test_queue_offers_the_oldest_of_each_workspace(engine):
    intake, queue = Intake(engine, 9), Queue(engine, 600)
    for id, owner in zip("abcd", [BUSY, BUSY, BUSY, STRANGER], strict=True):
        intake.add(NewRun(id, owner.organization.upper(), owner.workspace, id, None, "post_plan", b""))
    assert queue.unleased(2) == {"a": BUSY, "b": BUSY, "d": STRANGER}
    assert [(job.id, job.owner) for job in queue.lease(9, ["d"])] == [("d", STRANGER)]
    assert list(queue.unleased(1)) == ["a"]


def has_a_free_permit(budget):
    with budget.permits.turn(STRANGER, 0) as has_turn:
        return has_turn


def test_download_that_breaks_off_gives_its_permit_back_and_yields_no_partial_file():
    def chunks():
        yield LARGE
        assert not has_a_free_permit(budget)
        raise ConnectionResetError

    budget = MemoryBudget(1, Limits())
    with budget.reader(0) as reader:
        with pytest.raises(ConnectionResetError):
            reader.read_plan(chunks())
        assert has_a_free_permit(budget)
        assert not reader.files


def test_files_that_are_set_aside_need_no_permit_and_come_back_whole():
    budget = MemoryBudget(1, Limits())
    with budget.reader(0) as reader, budget.reader(0) as other:
        reader.read_plan([LARGE])
        with reader.set_aside(Deadline(0)):
            assert has_a_free_permit(budget)
        with pytest.raises(Overloaded):
            other.read_plan([LARGE])
        assert reader.files == {PLAN: LARGE}


def test_files_keep_their_permit_once_there_is_no_room_to_set_them_aside():
    budget, dense = MemoryBudget(1, Limits(max_plan_mib=8)), Random(0).randbytes(5 * MIB)
    with budget.reader(0) as first:
        first.read_plan([dense])
        with first.set_aside(Deadline(0)), budget.reader(0) as second:
            second.read_plan([dense])
            with second.set_aside(Deadline(0)):
                assert not has_a_free_permit(budget)
        with first.set_aside(Deadline(0)):
            assert has_a_free_permit(budget)
