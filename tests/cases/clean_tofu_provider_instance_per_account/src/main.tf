variable "accounts" {
  type    = map(string)
  default = { dev = "111111111111", prod = "222222222222" }
}

locals {
  active = toset(["dev", "prod"])
}

provider "aws" {
  alias    = "account"
  for_each = var.accounts
  region   = "eu-west-1"

  assume_role {
    role_arn = "arn:aws:iam::${each.value}:role/terraform"
  }
}

resource "aws_iam_role" "audit" {
  for_each = local.active
  provider = aws.account[each.key]

  name = "audit"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { Service = "lambda.amazonaws.com" }
    }]
  })
}

resource "aws_sqs_queue" "findings" {
  for_each = local.active
  provider = aws.account[each.key]

  name = "findings"
}
