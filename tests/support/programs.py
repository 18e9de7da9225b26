"""The real programs that tests run, installed from conda-forge on first use.

`python -m tests.support.programs NAME` prints a program's path.
"""

import os
import sys
import tempfile
from pathlib import Path

from policysvc.policy.opa import conda

# Outside the home folder, because PostgreSQL refuses root and must run as a user who cannot read root's home.
CACHE = Path(tempfile.gettempdir()) / f"policysvc-test-programs-{os.getuid()}"

PACKAGES = {
    "conftest": "conftest=0.68",
    "etcd": "etcd=3.4",
    "helm": "kubernetes-helm=4.2",
    "initdb": "postgresql=18",
    "kube-apiserver": "kubernetes-server=1.34",
    "opa": "opa=1.17",
    "pg_ctl": "postgresql=18",
    "postgres": "postgresql=18",
    "regal": "regal=0.39",
    "terraform": "terraform=1.15.5",
    "terragrunt": "terragrunt=1.0",
    "tofu": "opentofu=1.11.5",
    "vault": "vault=1.21",
}


def package(spec):
    """The folder that holds a conda-forge package, such as `terraform-provider-aws=6.46`."""
    prefix = CACHE / spec.replace("=", "-")
    if not conda.is_installed(prefix):
        conda.install(spec, prefix)
    return prefix


def program(name):
    return package(PACKAGES[name]) / "bin" / name


def put_on_path(name):
    os.environ["PATH"] = f"{program(name).parent}{os.pathsep}{os.environ['PATH']}"


if __name__ == "__main__":
    print(program(sys.argv[1]))
