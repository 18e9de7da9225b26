provider "aws" {
  region = "eu-west-1"
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

locals {
  prefix = "/vpc/${aws_vpc.main.id}"
}

resource "aws_cloudwatch_log_group" "accepted" {
  name = "${local.prefix}/flows"
}

resource "aws_cloudwatch_log_group" "rejected" {
  name = "/vpc/${aws_vpc.main.id}/flows"
}
