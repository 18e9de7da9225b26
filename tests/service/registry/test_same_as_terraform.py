"""Real Terraform installs from the stand-in's registry, and we must choose as it does."""

import json
import os
import subprocess
from io import BytesIO

from policysvc.inventory.inventory import Inventory
from policysvc.model.limits import Limits
from policysvc.model.location import Location
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.service.settings import Settings
from policysvc.terraform.plan.read import read_plan
from policysvc.terraform.source.values import Unknown
from policysvc.terraform.source.versions import VersionConstraint
from tests.service.registry.reading import SourceReader
from tests.support.programs import program
from tests.support.registry import tar_gz
from tests.support.tfe_api import TFE_TOKEN

LOCATION = "{storage}{path}?archive=tar.gz"
VERSIONS = [
    "0.9.0",
    "1.0.0",
    "1.2.0-beta.2",
    "1.2.0",
    "1.2.9",
    "1.2.10",
    "1.3.0-rc.1",
    "1.10.0",
    "2.0.0-rc.1",
    "2.0.0",
    "2.1.0+b7",
    "3.0.0-alpha",
]
CONSTRAINTS = [
    *("", "1.2.0", "= 1.2", "v1.2.9", "1", "2.1.0", "!= 2.1.0", "9.9.9"),
    *("~> 1", "~> 1.0", "~>1.2", "~> 1.2.0", "~> 1.2.10", "~> 0.9", "~> 1.2, != 1.10.0", "~> 3.0"),
    *("< 2", "<= 1.2.9", "> 1.2.0, < 1.10", ">=1.0.0,<2.0.0", "> 2.1.0", "< 1.2.0"),
    *("1.3.0-rc.1", "=3.0.0-alpha", ">= 3.0.0-alpha", ">= 1.3.0-rc.1, < 2.0.0", "~> 1.3.0-rc.1", "< 2.0.0-rc.2"),
    *(">=3.0.0-alpha", ">=2.0.0-rc.1", "~>1.3.0-rc.1", "<2.0.0-rc.2", "<=1.3.0-rc.1", "1.3.0-rc.1, > 1.0.0"),
]


def terraform(folder, registry, *arguments):
    (folder / "cli.tfrc").write_text(
        f'host "localterraform.com" {{\n services = {{ "modules.v1" = "{registry.api.origin}{registry.base}" }}\n}}\n'
        f'credentials "localterraform.com" {{\n token = "{TFE_TOKEN}"\n}}\n'
    )
    environment = {"TF_CLI_CONFIG_FILE": "cli.tfrc", "CHECKPOINT_DISABLE": "1", "PATH": os.environ["PATH"]}
    command = [program("terraform"), *arguments, "-no-color"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


def call(name, source, version=None):
    return f'module "{name}" {{\n  source = "{source}"\n' + (f'  version = "{version}"\n' if version else "") + "}\n"


def test_constraints_choose_the_version_that_terraform_installs(registry, tmp_path):
    for version in VERSIONS:
        registry.publish("acme/empty/null", version, {"main.tf": ""}, LOCATION)
    calls = [call(f"m{n}", "localterraform.com/acme/empty/null", each) for n, each in enumerate(CONSTRAINTS)]
    (tmp_path / "main.tf").write_text("".join(calls))
    printed = terraform(tmp_path, registry, "get").stdout.splitlines()
    downloads = [line.removesuffix("...").split() for line in printed if line.startswith("Downloading")]
    installed = {CONSTRAINTS[int(words[-1][1:])]: words[2] for words in downloads}
    ours = {text: found[0] for text in CONSTRAINTS if (found := VersionConstraint.parse(text).matching(VERSIONS))}
    assert len(installed) > 20
    assert ours == installed


def stack(*, suffix="a", data="one", kind="string", provider=""):
    """A module in a subfolder, which calls a relative module, which calls another from the registry."""
    return {
        "main.tf": "",
        "modules/app/main.tf": call("shared", "../shared")
        + f"""
            variable "size" {{
              type    = {kind}
              default = null
            }}
            locals {{
              suffix = "{suffix}"
              data   = file("${{path.module}}/data.txt")
              mine   = file("mine.txt")
              place  = path.module
              label  = module.shared.label
              size   = var.size
              tried  = try(local.data, "fallback")
            }}
            resource "terraform_data" "this" {{
              input = local.label
              {provider}
            }}
            output "place" {{ value = local.place }}
        """,
        "modules/app/data.txt": data,
        "modules/shared/main.tf": call("label", "localterraform.com/acme/label/null", "~> 2.0")
        + 'output "label" { value = module.label.id }',
    }


def test_nested_modules_are_read_as_far_as_their_versions_agree(tfe, registry, tmp_path):
    registry.publish("acme/stack/null", "1.0.0", stack(), LOCATION)
    label = 'locals { id = upper("id") }\noutput "id" { value = local.id }'
    registry.publish("acme/label/null", "2.1.0", {"main.tf": label}, LOCATION)
    files = {"main.tf": "\n" + call("app", "localterraform.com/acme/stack/null//modules/app", "~> 1.0")}
    files |= {"mine.txt": "the user's", "outputs.tf": 'output "place" { value = module.app.place }'}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for arguments in (["get"], ["plan", "-out=plan"]):
        done = terraform(tmp_path, registry, *arguments)
        assert done.returncode == 0, done.stderr
    shown = subprocess.check_output(
        [program("terraform"), "show", "-json", "plan"], cwd=tmp_path, env={"CHECKPOINT_DISABLE": "1"}
    )
    plan, place = read_plan(BytesIO(shown), Limits()), json.loads(shown)["output_changes"]["place"]["after"]

    def read(**newer):
        registry.publish("acme/stack/null", "1.1.0", stack(**newer), LOCATION)
        settings = Settings("", tfe_token=TFE_TOKEN, tfe_origins=tuple(tfe.origins))
        archive = tar_gz({f"live/{name}": text for name, text in files.items()})
        source, notes = SourceReader(settings).read(archive, "live", plan, tfe.origins[0])
        inventory = Inventory(plan, source, Rulebook.load().facts)
        (resource,) = inventory.resources
        assert inventory.location(resource.address) == Location("main.tf", 2)
        names = ("suffix", "data", "mine", "place", "label", "size", "tried")
        values = {name: inventory.resolver.named_value(resource.module, "local", name) for name in names}
        assert source.content(f"{place}/main.tf") is None
        return {name: value for name, value in values.items() if not isinstance(value, Unknown)}, " ".join(notes)

    def without(*names):
        return {name: value for name, value in whole.items() if name not in names}

    whole, notes = read()
    known = {"suffix": "a", "data": "one", "tried": "one", "mine": "the user's", "label": "ID", "size": None}
    assert whole == known | {"place": place}
    assert "acme/label/null 2.1.0 for module.app.module.shared.module.label" in notes
    assert read(suffix="b")[0] == without("suffix")
    assert read(data="two")[0] == without("data", "tried")
    assert read(kind="number")[0] == without("size")
    values, notes = read(provider="provider = terraform.other")
    assert values == {}
    assert "differ in their providers" in notes
