provider "aws" {
  region              = "us-east-1"
  allowed_account_ids = ["123456789012"]
}

provider "aws" {
  alias   = "operations"
  region  = "us-east-2"
  profile = "operations"
}

provider "aws" {
  alias  = "automation"
  region = "us-west-2"

  assume_role {
    role_arn = "arn:aws:iam::123456789012:role/automation"
  }
}

data "aws_caller_identity" "operations" {
  provider = aws.operations
}

resource "aws_iam_user" "pinned" {
  name = "backup"
}

resource "aws_iam_user" "by_profile" {
  provider = aws.operations

  name = "backup"
  tags = { Account = data.aws_caller_identity.operations.account_id }
}

resource "aws_iam_user" "by_role" {
  provider = aws.automation

  name = "backup"
}
