"""A company's network on loopback: a private CA and a forward proxy."""

import select
import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def private_ca(folder):
    """A self-signed certificate for 127.0.0.1 as PEM, and a server context that presents it."""
    certificate, key = folder / "ca.crt", folder / "ca.key"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", "/CN=test"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return certificate.read_text(), context


class _Tunnel(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        if f"https://{self.path}" not in self.server.origins:
            self.send_error(403)
            return
        self.server.reached.add(f"https://{self.path}")
        with socket.create_connection(tuple(self.path.split(":"))) as upstream, suppress(ConnectionError):
            self.send_response(200)
            self.end_headers()
            other = {upstream: self.connection, self.connection: upstream}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    def log_message(self, *_):
        """Quiet."""


class Proxy(ThreadingHTTPServer):
    """Tunnels to the given origins only."""

    def __init__(self, origins):
        super().__init__(("127.0.0.1", 0), _Tunnel)
        self.origins = origins
        self.reached = set()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
