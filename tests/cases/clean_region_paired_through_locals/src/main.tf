variable "region" {
  type    = string
  default = "us-east-1"
}

locals {
  pairs           = [["us-east-1", "us-west-2"], ["eu-west-1", "eu-central-1"]]
  recovery_region = one([for pair in local.pairs : pair[1] if pair[0] == var.region])
  short           = { for region in flatten(local.pairs) : region => join("", [for part in split("-", region) : substr(part, 0, part == split("-", region)[0] ? 2 : 1)]) }
}

provider "aws" {
  region = var.region
}

provider "aws" {
  alias  = "usw2"
  region = local.recovery_region
}

provider "aws" {
  alias  = "oregon_operations"
  region = lookup({ us-east-1 = "us-west-2" }, var.region, "eu-west-1")

  assume_role {
    role_arn = "arn:aws:iam::222222222222:role/deploy"
  }
}

resource "aws_sqs_queue" "main" {
  name = "ingest-${local.short[var.region]}"
}

resource "aws_sqs_queue" "recovery" {
  provider = aws.usw2

  name = "ingest-${local.short[local.recovery_region]}"
}

resource "aws_sns_topic" "paging" {
  provider = aws.oregon_operations

  name = "paging"
}
