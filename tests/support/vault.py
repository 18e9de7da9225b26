"""A real Vault server on loopback, which keeps everything in memory."""

import secrets
import subprocess
from contextlib import contextmanager

import requests

from tests.support.programs import program
from tests.support.service import free_port, wait_until


@contextmanager
def running_vault(folder):
    """Gives its address and its root token."""
    address, token = f"127.0.0.1:{free_port()}", secrets.token_hex()
    command = [program("vault"), "server", "-dev", "-dev-no-store-token", f"-dev-listen-address={address}"]
    environment = {"HOME": str(folder), "VAULT_DEV_ROOT_TOKEN_ID": token}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, env=environment) as process,
        requests.Session() as session,
    ):
        session.trust_env = False

        def is_ready():
            assert process.poll() is None, (folder / "log").read_text()[-2000:]
            try:
                return session.get(f"http://{address}/v1/sys/mounts", headers={"X-Vault-Token": token}, timeout=30).ok
            except OSError:
                return False

        try:
            wait_until(is_ready, "Vault")
            yield f"http://{address}", token
        finally:
            process.kill()
