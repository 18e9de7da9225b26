"""Imports point one way."""

import ast

import pytest

from tests.support.paths import ROOT

# In each package, a part may import only those before it.
ORDERS = {
    "policysvc.service": "database openapi tfe settings logs access ledger approvals policies replay preflight "
    "runs messages sync backups web processes",
}


@pytest.mark.parametrize("package", ORDERS)
def test_no_part_imports_a_later_one(package):
    folder, order = ROOT.joinpath(*package.split(".")), ["__init__", *ORDERS[package].split()]
    backward = set()
    for file in folder.rglob("*.py"):
        part = file.relative_to(folder).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith(f"{package}."):
                imported = node.module.removeprefix(f"{package}.").partition(".")[0]
                if order.index(imported) > order.index(part):
                    backward.add((part, imported))
    assert not backward
