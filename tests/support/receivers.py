"""Receivers of messages, on loopback."""

import email
import email.policy
import json
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler
from socketserver import StreamRequestHandler, ThreadingTCPServer


class _Server(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Webhook(_Server):
    """Keeps what it takes by the first word of the path. `faults` has, by that word, the next answers or "hang"."""

    def __init__(self, tls=None):
        super().__init__(_Post)
        self.taken, self.faults = defaultdict(list), defaultdict(list)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def url(self, name):
        return f"json://{self.address}/{name}"

    def messages(self, name, containing=""):
        return [each for each in self.taken[name] if containing in json.dumps(each)]


class _Post(BaseHTTPRequestHandler):
    def do_POST(self):
        body, name = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.path.split("/")[1]
        answer = self.server.faults[name].pop(0) if self.server.faults[name] else 200
        if answer == "hang":
            self.server.closing.wait()
            return
        if answer == 200:
            self.server.taken[name].append(body)
        self.send_response(answer)
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


class Mailbox(_Server):
    def __init__(self):
        super().__init__(_Smtp)
        self.mails = []


class _Smtp(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.mails.append(email.message_from_bytes(data, policy=email.policy.default))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")
