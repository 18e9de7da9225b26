import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from policysvc.apply_log.failures import failures_in
from policysvc.apply_log.transcript import Transcript
from policysvc.tools.diagnosis import Reset, resets

ORPHAN = Path(__file__).parent / "orphan"
SUBSCRIPTION = "00000000-0000-0000-0000-000000000001"
GROUP = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/rg-web"
BALANCER = f"{GROUP}/providers/Microsoft.Network/loadBalancers/lb-web"
RULE = f"{BALANCER}/loadBalancingRules/example"
NIL = "HTTP response was nil; connection may have been reset"
RESET = "read tcp 10.0.0.4:50312->10.9.8.7:8080: read: connection reset by peer"
AWS_409 = "https response error StatusCode: 409, RequestID: 1"
APPLY = (ORPHAN / "apply.log").read_text()


def failures(text):
    return failures_in(Transcript(text))


def found(text):
    return [(failure.address, failure.cause, failure.import_id) for failure in failures(text)]


def log_of(address, message, step="Creating"):
    return f"{address}: {step}...\n\nError: {message}\n\n  with {address},\n"


def azure(words, names, path, ending=NIL):
    labels = "\n".join(f'{label}: "{name}"' for label, name in names.items())
    subject = f'{words} (Subscription: "{SUBSCRIPTION}"\nResource Group Name: "rg-web"\n{labels})'
    request = f'performing CreateOrUpdate: Put "https://management.azure.com{path}?api-version=1"'
    return f"{subject}: {request if path else 'polling after CreateOrUpdate'}: {ending}"


@pytest.mark.parametrize("log", sorted(path.name for path in ORPHAN.glob("apply*")))
def test_every_real_log_gives_the_rules_id(log):
    cause = "already_exists" if "retry" in log else "lost_response"
    assert found((ORPHAN / log).read_text("utf-8")) == [("azurerm_lb_rule.example", cause, RULE)]


@pytest.mark.parametrize(
    "prefix",
    ["2026-03-01T10:00:00.1234567Z ", "[2026-03-01T10:00:00.123Z] ", 'Step #4 - "apply": ', "│ ", "Γöé ", "    "],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_what_ci_and_consoles_add_changes_nothing(prefix, ending):
    assert found("".join(prefix + line + ending for line in APPLY.splitlines())) == found(APPLY)


def test_a_log_copied_from_a_web_page():
    assert found(APPLY.replace(" ", "\xa0")) == found(APPLY)


@pytest.mark.parametrize("width", [7, 40, 78, 500])
def test_older_wording_with_a_wrapped_url_and_no_address(width):
    url = f"https://management.azure.com{BALANCER}?api-version=2023-09-01"
    wrapped = "\n".join(url[start : start + width] for start in range(0, len(url), width))
    log = (
        f'Error: Creating/Updating Load Balancing Rule (Subscription: "{SUBSCRIPTION}"\nResource Group Name: "rg-web"\n'
        f'Load Balancer Name: "lb-web"\nLoad Balancing Rule Name: "example"): performing CreateOrUpdate: Put\n'
        f"{wrapped}: HTTP response was nil;\nconnection may have been reset\n"
    )
    assert found(log) == [(None, "lost_response", RULE)]
    assert found(log.removeprefix("Error: ")) == [(None, "lost_response", RULE)]


@pytest.mark.parametrize(
    ("kind", "message", "expected"),
    [
        ("lb", azure("creating Load Balancer", {"Name": "lb-web"}, BALANCER), BALANCER),
        ("lb", azure("creating Load Balancer", {"Name": "lb-web"}, None, "context deadline exceeded"), BALANCER),
        (
            "lb_probe",
            azure("updating Probe", {"LB": "lb-web", "Probe": "lb-web"}, BALANCER),
            f"{BALANCER}/probes/lb-web",
        ),
        ("lb_probe", azure("updating Probe", {"LB": "lb-web", "Probe": "rule"}, BALANCER), f"{BALANCER}/probes/rule"),
        ("lb_rule", azure("updating Load Balancer", {"Name": "lb-web"}, BALANCER), None),
        (
            "not_in_the_table",
            azure("creating Thing", {"Name": "t"}, f"{GROUP}/providers/A.B/c/t"),
            f"{GROUP}/providers/A.B/c/t",
        ),
        ("not_in_the_table", azure("updating Thing", {"Name": "t"}, f"{GROUP}/providers/A.B/c/t"), None),
        ("not_in_the_table", azure("creating Part", {"Of": "t", "Name": "p"}, f"{GROUP}/providers/A.B/c/t"), None),
        ("thing_association", azure("creating Thing", {"Name": "t"}, f"{GROUP}/providers/A.B/c/t"), None),
    ],
)
def test_a_lost_azure_create_gets_its_own_id_or_none(kind, message, expected):
    assert found(log_of(f"azurerm_{kind}.x", message)) == [(f"azurerm_{kind}.x", "lost_response", expected)]


@pytest.mark.parametrize(
    ("kind", "message", "expected"),
    [
        (
            "aws_iam_role",
            f"creating IAM Role (ci): operation error IAM: CreateRole, {AWS_409}, EntityAlreadyExists:",
            "ci",
        ),
        ("aws_iam_role", "failed creating IAM Role (ci): EntityAlreadyExists: Role with name ci already exists.", "ci"),
        ("aws_iam_policy", f"creating IAM Policy (ci): {AWS_409}, EntityAlreadyExists:", None),
        ("aws_s3_bucket", f"creating S3 Bucket (logs): {AWS_409}, BucketAlreadyOwnedByYou:", "logs"),
        ("aws_s3_bucket", "creating Amazon S3 (Simple Storage) Bucket (logs): BucketAlreadyOwnedByYou: yours", "logs"),
        ("aws_s3_bucket", f"creating S3 Bucket (logs): {AWS_409}, BucketAlreadyExists:", None),
        (
            "aws_lambda_function",
            "creating Lambda Function (f): ResourceConflictException: Function already exist: f",
            "f",
        ),
        ("aws_dynamodb_table", "error creating DynamoDB Table: ResourceInUseException: Table already exists: t", "t"),
        (
            "aws_cloudwatch_log_group",
            "creating CloudWatch Logs Log Group (/a/b): ResourceAlreadyExistsException",
            "/a/b",
        ),
        ("aws_security_group", "creating Security Group (web): api error InvalidGroup.Duplicate: in use", None),
        ("aws_lb", "ELBv2 Load Balancer (web) already exists", None),
        (
            "azurerm_storage_account",
            "creating Storage Account: unexpected status 409: StorageAccountAlreadyTaken",
            None,
        ),
        ("azurerm_lb", f'A resource with the ID\n"{BALANCER}"\nalready exists - this needs to be imported.', BALANCER),
        (
            "google_compute_network",
            "Error creating Network: googleapi: Error 409: The resource 'projects/p/global/networks/n' already exists",
            "projects/p/global/networks/n",
        ),
        (
            "google_bigquery_dataset",
            "Error creating Dataset: googleapi: Error 409: Already Exists: Dataset p-1:events, duplicate",
            "projects/p-1/datasets/events",
        ),
        (
            "google_service_account",
            "Error creating service account: googleapi: Error 409: Service account ci already exists within project "
            'projects/p.\nDetails:\n"resourceName": "projects/p/serviceAccounts/ci@p.iam.gserviceaccount.com"',
            "projects/p/serviceAccounts/ci@p.iam.gserviceaccount.com",
        ),
        (
            "google_compute_instance",
            "Error creating instance: googleapi: Error 409: The resource 'projects/p/zones/z/disks/d' already exists",
            None,
        ),
        ("google_project", "error creating project p (p): googleapi: Error 409: Requested entity already exists", None),
    ],
)
def test_already_exists_gives_an_id_only_where_the_error_proves_it(kind, message, expected):
    assert found(log_of(f"{kind}.x", message)) == [(f"{kind}.x", "already_exists", expected)]


def test_a_lost_aws_create():
    message = f'creating IAM Role (ci): operation error IAM: CreateRole, Post "https://iam.amazonaws.com/": {RESET}'
    assert found(log_of("aws_iam_role.x", message)) == [("aws_iam_role.x", "lost_response", "ci")]


@pytest.mark.parametrize(
    "log",
    [
        APPLY.replace("example: Creating", "example: Modifying"),
        APPLY.replace("example: Creating", "example: Destroying"),
        APPLY.replace('Put "', 'Get "'),
        APPLY.replace(NIL, "dial tcp 10.0.0.1:443: i/o timeout"),
        APPLY.replace(NIL, "unexpected status 403 with error: AuthorizationFailed"),
        APPLY + "azurerm_lb_rule.example: Import complete [id=x]\n",
        log_of("aws_iam_role.x", f'reading IAM Role (ci): operation error IAM: GetRole, Post "https://iam/": {RESET}'),
        f'Error: reading keys of Site: Post "https://management.azure.com{GROUP}/list?a=1": {NIL}\n',
        "Error: Failed to create workspace: it already exists\n",
        'aws_s3_bucket.x: Creating...\nError: denied\n  on a.tf line 1, in resource "aws_s3_bucket" "x":\n'
        "   1: # already exists\n",
        "aws_s3_bucket.x: Creating...\nWarning: it already exists\n  with aws_s3_bucket.x,\n",
    ],
)
def test_what_left_nothing_behind_is_no_failure(log):
    assert found(log) == []


def test_an_error_that_names_only_the_block_goes_to_its_unfinished_instance():
    log = (
        "module.a.aws_iam_role.x[0]: Creating...\nmodule.a.aws_iam_role.x[1]: Creating...\n"
        "module.a.aws_iam_role.x[0]: Creation complete after 1s [id=a]\n"
        "Error: Error creating IAM Role (b): EntityAlreadyExists: no\n"
        '  on a.tf line 1, in resource "aws_iam_role" "x":\n'
    )
    assert found(log) == [("module.a.aws_iam_role.x[1]", "already_exists", "b")]
    assert found(log.replace("Creation complete", "Still creating")) == [(None, "already_exists", "b")]


def test_a_trace_log_gives_each_failure_once():
    address = 'module.m["a b"].aws_iam_role.x'
    message = "creating IAM Role (ci): EntityAlreadyExists: no"
    trace = f"2026-03-01T10:00:01.000Z [ERROR] vertex {json.dumps(address)} error: {message}\n"
    assert found(trace) == found(trace + log_of(address, message)) == [(address, "already_exists", "ci")]


def test_a_reset_is_listed_once_with_its_time():
    trace = f"Error: {RESET}\n" + f"2026-03-01T10:00:01.250+0100 [TRACE] provider.azurerm: {RESET}\n" * 2
    assert resets(trace) == [Reset("2026-03-01T10:00:01.250+0100", "10.0.0.4:50312", "10.9.8.7:8080", 2)]


def test_a_reset_in_a_json_trace_over_ipv6():
    error = "read tcp [fd00::4]:1->[fd00::9]:443: read: connection reset by peer"
    record = json.dumps({"@message": "retrying", "@timestamp": "2026-03-01T10:00:01Z", "error": error})
    assert resets(record) == [Reset("2026-03-01T10:00:01Z", "[fd00::4]:1", "[fd00::9]:443", 1)]


@given(st.integers(0, len(APPLY)), st.integers(0, 60))
def test_a_log_cut_short_never_gives_another_id(end, start):
    assert {failure.import_id for failure in failures(APPLY[start:end])} <= {RULE, None}
