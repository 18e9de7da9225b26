"""Configurations that the benchmarks have Terraform plan, against the AWS stand-in."""

import json

PROVIDERS = "".join(
    f'provider "aws" {{\n  alias  = "{alias}"\n  region = "{region}"\n'
    f'  default_tags {{ tags = {{ Team = "platform" }} }}\n}}\n'
    for alias, region in (("primary", "us-east-1"), ("secondary", "eu-west-1"))
)
_MODULE = """terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

variable "stage" { type = string }

locals {
  name = "${var.stage}-app%(n)d"
  tags = { App = "app%(n)d", Stage = var.stage }
}

resource "aws_iam_role" "role%(n)d" {
  name               = "${local.name}-role"
  assume_role_policy = jsonencode({ Version = "2012-10-17", Statement = [] })
  tags               = local.tags
}

resource "aws_s3_bucket" "code%(n)d" {
  bucket = "${local.name}-code"
  tags   = local.tags
}

resource "aws_sqs_queue" "jobs%(n)d" {
  name          = "${local.name}-jobs"
  delay_seconds = %(n)d
  tags          = local.tags
}

resource "aws_lambda_function" "handler%(n)d" {
  function_name = local.name
  role          = aws_iam_role.role%(n)d.arn
  s3_bucket     = aws_s3_bucket.code%(n)d.bucket
  s3_key        = "app%(n)d.zip"
  handler       = "app.handler"
  runtime       = "python3.12"
  environment { variables = { QUEUE = aws_sqs_queue.jobs%(n)d.url } }
  tags = local.tags
}

resource "aws_cloudwatch_log_group" "logs%(n)d" {
  name              = "/aws/lambda/${aws_lambda_function.handler%(n)d.function_name}"
  retention_in_days = 30
  tags              = local.tags
}
"""
_CALL = """
module "app%(n)d" {
  source    = "./modules/app%(n)d"
  stage     = "prod"
  providers = { aws = aws.%(alias)s }
}
"""
_NUMBERED = """provider "aws" {
  region = "us-east-1"
}

locals {
  m = %s
}

resource "terraform_data" "suffix" {}

resource "aws_sqs_queue" "each" {
  for_each = local.m
  name     = "jobs-${index(keys(local.m), each.key)}-${terraform_data.suffix.id}"
}
"""


def distinct_blocks(modules: int) -> dict[str, str]:
    """Five blocks in each module, and no two alike."""
    calls = (_CALL % {"n": n, "alias": ("primary", "secondary")[n % 2]} for n in range(modules))
    files = {f"modules/app{n}/main.tf": _MODULE % {"n": n} for n in range(modules)}
    return files | {"main.tf": PROVIDERS + "".join(calls)}


def numbered_names(instances: int) -> dict[str, str]:
    """Each name is unknown, and reads the whole map, so a careless evaluator takes quadratic time."""
    return {"main.tf": _NUMBERED % json.dumps({f"team{n}": n for n in range(instances)}, indent=2)}
