"""A real Kubernetes API server on loopback. It validates and stores objects; no pod runs."""

import json
import secrets
import subprocess
from contextlib import ExitStack, contextmanager

import requests
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.programs import program
from tests.support.service import free_port, wait_until


class Cluster:
    def __init__(self, folder):
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.token = secrets.token_hex()
        self.certificate = folder / "apiserver.crt"
        self.kubeconfig = folder / "kubeconfig"
        server = {"server": self.url, "certificate-authority": str(self.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(json.dumps(config))

    def request(self, method, path, body=None):
        with requests.Session() as session:
            session.trust_env = False
            headers = {"Authorization": f"Bearer {self.token}"}
            return session.request(
                method, self.url + path, json=body, headers=headers, verify=str(self.certificate), timeout=30
            )

    def create(self, path, body):
        response = self.request("POST", path, body)
        assert response.status_code == 201, response.text

    def serves(self, path):
        try:
            return self.request("GET", path).ok
        except OSError:  # not listening yet, or its certificate is not written yet
            return False


@contextmanager
def running_cluster(folder):
    cluster = Cluster(folder)
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "accounts.key").write_bytes(pem)
    (folder / "tokens.csv").write_text(f"{cluster.token},test,test,system:masters\n")
    clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    etcd = [
        program("etcd"),
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
    ]
    api_server = [
        program("kube-apiserver"),
        f"--etcd-servers={clients}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        f"--secure-port={cluster.port}",
        "--endpoint-reconciler-type=none",
        "--cert-dir=.",
        "--token-auth-file=tokens.csv",
        "--service-account-key-file=accounts.key",
        "--service-account-signing-key-file=accounts.key",
        f"--service-account-issuer={cluster.url}",
        "--service-cluster-ip-range=10.0.0.0/24",
    ]
    with ExitStack() as stack, (folder / "log").open("w") as log:
        processes = []
        for command in (etcd, api_server):
            processes.append(stack.enter_context(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, env={})))
            stack.callback(processes[-1].kill)

        def is_ready():
            assert all(process.poll() is None for process in processes), (folder / "log").read_text()[-2000:]
            return cluster.serves("/readyz")

        wait_until(is_ready, "the API server")
        yield cluster
