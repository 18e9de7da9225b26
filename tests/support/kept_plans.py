"""What Terraform made for a test is kept in the repository, and made again when anything that went into it changes."""

import hashlib

from scripts.plan_cases import replan
from tests.support.paths import ROOT
from tests.support.programs import PACKAGES

FOLDER = ROOT / "tests" / "kept_plans"


def plan_inputs(folder):
    """A hash of all that decides a case's plan. The providers' versions are in its recipe."""
    files = [file for file in folder.rglob("*") if file.is_file() and file.name not in ("plan.json", "expected.json")]
    contents = sorted((str(file.relative_to(folder)), file.read_bytes()) for file in files)
    return hashlib.sha256(repr((PACKAGES["terraform"], PACKAGES["tofu"], contents)).encode()).hexdigest()[:16]


def kept(name, case_folder, make):
    """The bytes that `make` gives for these files."""
    file = FOLDER / f"{name}.{plan_inputs(case_folder)}.json"
    if not file.exists():
        made = make()
        for outdated in FOLDER.glob(f"{name}.*.json"):
            outdated.unlink()
        FOLDER.mkdir(exist_ok=True)
        file.write_bytes(made)
    return file.read_bytes()


def keep_plan(name, case_folder, request):
    """Gives a changed copy of a case its plan. The clouds' stand-ins start only if Terraform has to run."""
    file = case_folder / "plan.json"

    def make():
        replan(case_folder, request.getfixturevalue("stand_ins"))
        return file.read_bytes()

    file.write_bytes(kept(name, case_folder, make))
