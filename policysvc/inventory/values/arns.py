"""What is certain of an AWS object's ARN before the object exists."""

from policysvc.inventory.model import Resource
from policysvc.inventory.values.from_plan import marks_of
from policysvc.providers.partitions import partition_of
from policysvc.terraform.plan.expressions import follow

# What follows the partition.
_SERVICES = {
    "aws_cloudwatch_log_group": "logs:",
    "aws_dynamodb_table": "dynamodb:",
    "aws_iam_policy": "iam::",
    "aws_iam_role": "iam::",
    "aws_iam_user": "iam::",
    "aws_kms_key": "kms:",
    "aws_lambda_function": "lambda:",
    "aws_s3_bucket": "s3:::",
    "aws_secretsmanager_secret": "secretsmanager:",
    "aws_sns_topic": "sns:",
    "aws_sqs_queue": "sqs:",
}


def start_of_arn(resource: Resource) -> tuple[str, bool]:
    """The text that the resource's `arn` begins with, and whether that is all of it."""
    partition = partition_of(resource.region.value or resource.provider.region.value or "")
    if not resource.managed or partition is None:
        return "arn:", False
    start = f"arn:{partition.name}:{_SERVICES.get(resource.type, '')}"
    name = resource.values.get("bucket") if resource.type == "aws_s3_bucket" else None
    is_secret = follow(marks_of(resource), ("bucket",)) is True
    return (start + name, True) if isinstance(name, str) and name and not is_secret else (start, False)
