"""Nothing that is computed from a secret is in any output, and everything else still is."""

import hashlib
import json
import random
import re
import shutil
from dataclasses import replace

import pytest

from policysvc.inventory.views.documents import RESOURCE_FIELDS
from policysvc.model.limits import Limits
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.input import policy_input
from policysvc.render import inventory as inventory_rendering
from policysvc.render.formats import FORMATS
from policysvc.render.overview import overview
from policysvc.terraform.source.tree import Source
from policysvc.tools.explain import as_json, explain
from tests.support.cases import check_document, plan_document, source_of
from tests.support.paths import CASES
from tests.support.sweeps import sample

EVERY_ROUTE = "clean_secrets_by_every_route"
TWO_MODULES = "name_reused_in_regions_from_secrets"

# Each takes a string of at least 16 characters to another that depends on it.
STEPS = re.split(
    r" ; |\n\s*",
    r"""upper(X) ; lower(X) ; title(X) ; strrev(X) ; trimspace(" ${X} ") ; chomp(X) ; substr("${X}zz", 1, -1)
    base64encode(X) ; base64decode(base64encode(X)) ; urlencode(X) ; md5(X) ; sha1(X) ; sha256(X) ; base64sha256(X)
    uuidv5("dns", X) ; jsonencode({ a = X }) ; jsondecode(jsonencode([X]))[0] ; format("%s-%d", X, 1) ; "a${X}b"
    replace(X, "/[a-c]/", "_") ; regex("^.(.*)$", "-${X}")[0] ; join("-", split("a", X)) ; formatlist("%s!", [X])[0]
    (X == "" ? "empty" : "set") == "set" ? md5(X) : "" ; "%{ for c in split("", X) }${c}.%{ endfor }"
    [for v in [X] : upper(v)][0] ; keys({ for v in [X] : v => 1 })[0] ; keys({ (X) = 1 })[0] ; one([{ a = X }][*].a)
    lookup({ a = X }, "a", "") ; lookup({}, "a", X) ; merge({ a = "" }, { a = X }).a ; values({ a = X })[0]
    element(concat(["a"], [X]), 1) ; flatten([[[X]]])[0] ; one(toset([X])) ; sort([X])[0] ; coalesce("", X)
    try(X.missing, X) ; keys(zipmap([X], [1]))[0] ; keys(transpose({ a = [X] }))[0] ; format([X]...) ; tostring(X)
    tostring(parseint(md5(X), 16) + 1) ; sensitive(nonsensitive(X)) ; setproduct([X], ["a"])[0][0]""",
)
# Each passes X through something with a name: the declarations, and the expression that reads it back.
ROUTES = [
    ("locals {\n  lN = X\n}", "local.lN"),
    ('module "pN" {\n  source = "./pass"\n  given = { text = X }\n}', "module.pN.text"),
    (
        'module "pN" {\n  source = "./pass"\n  for_each = { a = X }\n  given = { text = each.value }\n}',
        'module.pN["a"].text',
    ),
]
PASSING_MODULE = """
variable "given" { type = object({ text = string, other = optional(number, 1) }) }
output "text" { value = var.given.text }
"""


def outputs(checked, addresses, is_traced=True):
    """Untraced, `explain` gives the facts and findings, and does not start OPA to say why the other rules pass."""
    inventory, rulebook = checked.subject.inventory, Rulebook.load()
    if not is_traced:
        rulebook = replace(rulebook, sets=())
    texts = [form.render(checked.report) for form in FORMATS.values()]
    texts += [inventory_rendering.to_text(inventory), json.dumps(inventory_rendering.to_json(inventory))]
    texts += [json.dumps(overview(checked.report, inventory))]
    return "\n".join(texts + [as_json(explain(address, checked, rulebook)) for address in addresses])


def random_source(folder, seed):
    """The case's source, with other expressions between each sensitive variable and its module."""
    dice = random.Random(seed)
    shutil.copytree(CASES / TWO_MODULES / "src", folder)
    (folder / "pass").mkdir()
    (folder / "pass" / "main.tf").write_text(PASSING_MODULE)
    text, steps = (folder / "main.tf").read_text(), iter(STEPS[seed * 4 :] + STEPS)
    for written in ("base64decode(var.encoded)", "trimspace(var.raw)"):
        expression = re.search(r"var\.\w+", written)[0]
        for step in (next(steps), dice.choice(STEPS), next(steps)):
            declaration, reading = (re.sub(r"(?<=[lp])N", str(len(text)), each) for each in dice.choice(ROUTES))
            text += f"\n{declaration.replace('X', step.replace('X', expression))}\n"
            expression = reading
        text = text.replace(f"= {written}\n", f"= {expression}\n", 1)
    (folder / "main.tf").write_text(text)
    return Source.from_directory(folder, Limits())


SEEDS = range(len(STEPS) // 4 + 1)
TRACED = sample(SEEDS, 3)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_output_depends_on_a_secret_whatever_it_passed_through(opa, tmp_path, seed):
    source, plan = random_source(tmp_path / "src", seed), plan_document(TWO_MODULES)
    seen = []
    for canary in ("canary-aardvark-0123", "secret-zebra-456789-canary"):
        plan["variables"] = {name: {"value": f"{canary}-{name}"} for name in plan["variables"]}
        checked = check_document(opa, plan, source)
        regions = {resource.region.value for resource in checked.subject.inventory.resources}
        assert len(regions - {None}) == 2, [resource.region for resource in checked.subject.inventory.resources]
        assert "name_reused_across_regions" in {finding.rule for finding in checked.report.findings}
        shown = outputs(checked, ["module.decoded.aws_sqs_queue.jobs"], seed in TRACED)
        assert [text for text in ("canary", *regions) if text in shown.lower()] == []
        seen.append(sorted(re.findall(r"\w+", shown)))  # lists may be in the order of their regions
    assert seen[0] == seen[1]


def test_a_secret_is_not_shown_as_evidence_but_its_variable_is(opa):
    checked = check_document(opa, plan_document(TWO_MODULES), source_of(TWO_MODULES))
    [finding] = [finding for finding in checked.report.findings if finding.blocks]
    assert finding.evidence[0] == (
        "module.decoded.aws_sqs_queue.jobs: region (sensitive): module.decoded.provider.aws sets region at "
        "queue/main.tf:4; module.decoded.var.connection = (sensitive); var.encoded = (sensitive)"
    )
    assert checked.subject.secrets.mask("ca-central-1;password=CANARY-encoded") == "(sensitive)"


@pytest.mark.parametrize("with_source", [True, False], ids=["source", "plan alone"])
def test_every_route_hides_what_it_should_and_nothing_else(opa, with_source):
    checked = check_document(opa, plan_document(EVERY_ROUTE), source_of(EVERY_ROUTE) if with_source else None)
    inventory = checked.subject.inventory
    shown = outputs(checked, [thing.address for thing in (*inventory.resources, *inventory.providers)])
    # A rule that does not read `values` may quote all the rest of its input.
    shown += inventory.secrets.in_own_words.mask(
        json.dumps(
            policy_input(
                checked.subject,
                RESOURCE_FIELDS.keys() - {"values", "before"},
                keys=("module_calls", "provider_constraints"),
            )
        )
    )
    hidden = ["CANARY", "ca-central-1", "sa-east-1", "ap-south-1", hashlib.sha1(b"CANARY-password").hexdigest()]
    if with_source:  # a plan shows neither locals nor dynamic blocks
        hidden += ["eu-north-1", "210987654321", hashlib.md5(b"CANARY-credential").hexdigest()]
    assert [text for text in hidden if text in shown] == []
    regions = {each["address"]: each["region"] for each in inventory_rendering.to_json(inventory)["resources"]}
    assert (regions["aws_ssm_parameter.home"], regions["aws_sqs_queue.neighbour"]) == ("us-east-1", "us-west-2")
    assert "region us-west-2: the plan puts aws_sqs_queue.neighbour there" in shown
