"""The TFE client behind a proxy and a private CA."""

import socket
import ssl
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest
import trustme

from policysvc.service.outbound import origin_of
from policysvc.service.retry import Deadline
from policysvc.service.tfe.client import TfeClient, TfeError
from tests.support.service import free_port
from tests.support.tfe import Tfe


class Tunnel(StreamRequestHandler):
    def handle(self):
        target = self.rfile.readline().split()[1].decode()
        while self.rfile.readline().strip():
            pass
        self.server.targets.append(f"https://{target}")
        with socket.create_connection(("127.0.0.1", int(target.rpartition(":")[2]))) as upstream:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=relay, args=(self.connection, upstream), daemon=True).start()
            relay(upstream, self.connection)


def relay(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with Tfe(tls=context) as tfe:
        tfe.ca_bundle = tmp_path_factory.mktemp("ca") / "ca.pem"
        authority.cert_pem.write_to_path(tfe.ca_bundle)
        yield tfe


def download(tfe, ca_bundle=None, run=None, seconds=30):
    payload = (run or tfe.new_run(b"the plan")).payload
    client = TfeClient(tfe.origins, ca_bundle)
    return client.download(payload["plan_json_api_url"], payload["access_token"], Deadline(seconds), "it", b"".join)


def test_private_ca_is_trusted_only_when_named(private):
    assert download(private, private.ca_bundle) == b"the plan"
    with pytest.raises(TfeError, match=r"not trusted .* POLICYSVC_CA_BUNDLE"):
        download(private)


def test_every_hop_goes_through_the_proxy(private, monkeypatch):
    with ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.targets, proxy.daemon_threads = [], True
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{proxy.server_address[1]}")
        assert download(private, private.ca_bundle) == b"the plan"
        assert proxy.targets == private.origins
        with pytest.raises(TfeError, match=r"is not trusted .* POLICYSVC_CA_BUNDLE"):
            download(private, seconds=0)
        proxy.shutdown()


def test_dead_proxy_is_named_without_its_password(private, monkeypatch):
    proxy = f"127.0.0.1:{free_port()}"
    monkeypatch.setenv("HTTPS_PROXY", f"http://user:hush@{proxy}")
    with pytest.raises(TfeError) as raised:
        download(private, private.ca_bundle, seconds=0)
    assert str(raised.value) == (
        f"Could not download it: the connection to the proxy {proxy}, on the way to {private.origins[0]}, was refused."
    )
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert download(private, private.ca_bundle) == b"the plan"


def test_netrc_does_not_replace_the_token(tfe, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login user password hush\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert download(tfe) == b"the plan"


def test_redirect_loop_ends(tfe):
    run = tfe.new_run(b"", faults={"api/plan": [(302, {"Location": "plan"})] * 50})
    with pytest.raises(TfeError, match="loop"):
        download(tfe, run=run)


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("HTTPS://TFE.example:443/a?b", "https://tfe.example"),
        ("http://[::1]:8099/", "http://[::1]:8099"),
        ("https://tfe.example@other.example/", None),
        ("https://other.example\\.tfe.example/", None),
        ("https://tfe.\nexample/", None),
        ("https://tfe.example:port/", None),
        ("file:///plan.json", None),
        ("tfe.example", None),
    ],
)
def test_origin_of(url, origin):
    assert origin_of(url) == origin
