"""Real git repositories on loopback, served by `git http-backend`."""

import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LONG_AGO = "2020-01-01T00:00:00Z"
PASSWORD = "operators-git-token"
AUTHORIZATION = "Basic " + base64.b64encode(f"policysvc:{PASSWORD}".encode()).decode()


class GitServer(ThreadingHTTPServer):
    """`fault` is called with each request's handler, and answers in the server's place."""

    def __init__(self, folder, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.origin = folder, f"http{'s' * bool(tls)}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.requests, self.fault, self.is_private = [], None, False
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def git(self, *arguments, repository="site.git", date=LONG_AGO):
        """A `date` of None is now."""
        environment = {"PATH": os.environ["PATH"], "EMAIL": "dev@example.com", "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", "-C", self.folder / repository, "-c", "user.name=dev", *arguments]
        dated = {"GIT_COMMITTER_DATE": date} if date else {}
        return subprocess.check_output(command, env=environment | dated, text=True).strip()

    def commit(self, files, tag="v1", **where):
        folder = self.folder / where.get("repository", "site.git")
        if not folder.exists():
            folder.mkdir(parents=True)
            self.git("init", "-q", "--template=", "-b", "main", **where)
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
            self.git("add", name, **where)
        self.git("commit", "-q", "--allow-empty", "-m", "Change", **where)
        self.git("tag", "-f", tag, **where)
        return self.git("rev-parse", "HEAD", **where)

    def operators_config(self, more=""):
        """As docs/source.md has it."""
        config = self.folder / "gitconfig"
        config.write_text(f'[http "{self.origin}/"]\n  extraHeader = Authorization: {AUTHORIZATION}\n{more}')
        return str(config)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        if self.server.fault:
            return self.server.fault(self)
        if self.server.is_private and self.headers["Authorization"] != AUTHORIZATION:
            return self.answer(401, {"WWW-Authenticate": 'Basic realm="git"'})
        path, _, query = self.path.partition("?")
        environment = {
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers["Git-Protocol"] or "",
            "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "PATH": os.environ["PATH"],
        }
        reply = subprocess.run(["git", "http-backend"], input=body, env=environment, capture_output=True, check=False)
        head, _, content = reply.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return self.answer(int(headers.pop("Status", "200")[:3]), headers, content)

    def do_POST(self):
        self.do_GET()

    def answer(self, status, headers=None, content=b""):
        self.send_response(status)
        for name, value in ((headers or {}) | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
