locals {
  home    = "eu-west-1"
  regions = { reporting = local.home, archive = "eu-north-1" }
}

provider "aws" {
  alias  = "reporting"
  region = lookup(local.regions, "reporting", local.home)
}

provider "aws" {
  alias  = "analytics"
  region = lookup(local.regions, "analytics", local.home)
}

provider "aws" {
  alias  = "archive"
  region = lookup(local.regions, "archive", local.home)
}

resource "aws_sqs_queue" "reporting" {
  provider = aws.reporting

  name = "reporting"
}

resource "aws_sqs_queue" "analytics" {
  provider = aws.analytics

  name = "analytics"
}

resource "aws_sqs_queue" "archive" {
  provider = aws.archive

  name = "archive"
}
