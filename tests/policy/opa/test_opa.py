import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from policysvc.model.errors import ConfigError, OpaUnavailable, PolicyError
from policysvc.model.limits import Limits
from policysvc.policy.opa.api import Api, overlapped
from policysvc.policy.opa.bundle import ANSWER, Bundle
from policysvc.policy.opa.client import Opa
from policysvc.policy.opa.servers import OwnProcess, Sidecar


def bundle(name, body):
    return Bundle.of(name, body.replace("result", ANSWER), {})


DOUBLE = bundle("double", "result := input * 2")
ECHO = bundle("echo", "result := input")


def opa_below(pid):
    """The OPA that a process started, which is a child of its guard."""

    def children(parent):
        return [int(n) for file in Path(f"/proc/{parent}/task").glob("*/children") for n in file.read_text().split()]

    found = (child for guard in children(pid) for child in children(guard))
    return {child for child in found if Path(f"/proc/{child}/comm").read_text() == "opa\n"}


def wait_until_gone(pid):
    for _ in range(500):
        with suppress(OSError):
            if Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z":
                time.sleep(0.02)
                continue
        return
    pytest.fail("OPA is still running")


def test_an_undefined_result_is_an_error(opa):
    with pytest.raises(PolicyError, match="undefined"):
        opa.evaluate(bundle("undefined", "result if input.missing"), {})


def test_a_failing_builtin_is_an_error_that_quotes_no_value(opa):
    with pytest.raises(PolicyError, match="to_number") as raised:
        opa.evaluate(bundle("failing", "result := [n | n := to_number(input)]"), "hunter2")
    assert "hunter2" not in str(raised.value)


def test_a_policy_that_does_not_compile_is_an_error(opa):
    with pytest.raises(PolicyError, match=r"set\.rego:2"):
        opa.evaluate(bundle("broken", "result := nonsense(1)"), {})


def test_evaluation_has_a_time_limit():
    endless = bundle("endless", "ns := numbers.range(1, 2000)\n\nresult := count({1 | ns[_]; ns[_]; ns[_]})")
    with closing(Opa(OwnProcess(), Limits(policy_timeout_seconds=1))) as opa, pytest.raises(PolicyError, match="1 s"):
        opa.evaluate(endless, {})


def test_our_own_opa_is_restarted_if_it_dies():
    others = opa_below(os.getpid())
    with closing(Opa(OwnProcess(), Limits())) as opa:
        assert opa.evaluate(DOUBLE, 1) == 2
        [pid] = opa_below(os.getpid()) - others
        os.kill(pid, signal.SIGKILL)
        wait_until_gone(pid)
        assert opa.evaluate(DOUBLE, 2) == 4


def test_answers_that_are_under_way_outlive_a_death_of_opa():
    slow = bundle("slow", "ns := numbers.range(1, 200)\n\nresult := input * count({1 | ns[_]; ns[_]})")
    others = opa_below(os.getpid())
    with closing(Opa(OwnProcess([slow]), Limits())) as opa:
        answers = [opa.begin(slow, number) for number in (1, 2, 3)]
        [pid] = opa_below(os.getpid()) - others
        os.kill(pid, signal.SIGKILL)
        wait_until_gone(pid)
        assert [answer() for answer in answers] == [1, 2, 3]


def test_requests_that_overlap_load_their_bundle_once(monkeypatch):
    load, loaded = Opa._load, []
    monkeypatch.setattr(Opa, "_load", lambda opa, each: (loaded.append(each), load(opa, each)))
    with closing(Opa(OwnProcess(), Limits())) as opa:
        assert overlapped(opa.begin(DOUBLE, number) for number in range(6))() == [0, 2, 4, 6, 8, 10]
    assert loaded == [DOUBLE]


@pytest.mark.parametrize("preload", [[ECHO], [ECHO, DOUBLE]], ids=["a load", "a lease"])
def test_a_large_answer_that_is_not_yet_wanted_holds_up_no_write(preload):
    text = "x" * 1_000_000  # more than a socket holds
    with closing(Opa(OwnProcess(preload), Limits(policy_timeout_seconds=20))) as opa:
        echo = opa.begin(ECHO, text)
        time.sleep(1)  # for OPA to begin its answer
        assert opa.evaluate(DOUBLE, 1) == 2
        assert echo() == text


def test_only_a_few_requests_are_under_way_at_a_time():
    under_way, most = set(), []

    def begin(number):
        under_way.add(number)
        most.append(len(under_way))
        return lambda: under_way.remove(number) or number

    assert overlapped(map(begin, range(10)))() == list(range(10))
    assert max(most) == 3


def test_a_request_whose_answer_nobody_wants_is_cancelled():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        answer = Api(Sidecar(f"http://127.0.0.1:{listener.getsockname()[1]}"), 60).begin("POST", "/", b"plan")
        connection = listener.accept()[0]
    del answer
    connection.settimeout(60)
    with connection, connection.makefile("rb") as request:
        assert request.read().endswith(b"plan")  # which returns only once the other end is closed


def test_our_own_opa_goes_even_when_we_are_killed(tmp_path):
    program = (
        "from policysvc.policy.opa.servers import OwnProcess;"
        "p = OwnProcess(); p.connect(30); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", program], env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes
    ) as owner:
        owner.stdout.readline()
        [pid] = opa_below(owner.pid)
        [folder] = tmp_path.iterdir()
        assert folder.stat().st_mode & 0o077 == 0
        owner.kill()
    wait_until_gone(pid)


def test_a_sidecar_that_does_not_answer_is_an_error():
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        opa = Opa(Sidecar(f"http://127.0.0.1:{closed_port.getsockname()[1]}"), Limits())
        with pytest.raises(OpaUnavailable, match="POLICYSVC_OPA_URL"):
            opa.evaluate(DOUBLE, 1)


@pytest.mark.parametrize("url", ["localhost:8181", "http://", "http://opa:port"])
def test_the_sidecar_must_be_given_as_a_url(url):
    with pytest.raises(ConfigError, match="not a URL"):
        Sidecar(url)


def test_our_own_opa_starts_afresh_once_a_bundle_is_dropped():
    others, triple = opa_below(os.getpid()), bundle("triple", "result := input * 3")
    with closing(Opa(OwnProcess(), Limits())) as opa:
        assert (opa.evaluate(DOUBLE, 1), opa.evaluate(triple, 1)) == (2, 3)
        first = opa_below(os.getpid()) - others
        opa.keep_only([DOUBLE, triple])
        assert opa_below(os.getpid()) - others == first
        opa.keep_only([triple])
        assert opa.evaluate(triple, 2) == 6
        assert opa_below(os.getpid()).isdisjoint(first)
