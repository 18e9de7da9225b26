provider "aws" {
  region = "eu-west-1"
  assume_role {
    role_arn = "arn:aws:iam::111111111111:role/terraform"
  }
}

provider "aws" {
  alias  = "second"
  region = "eu-west-1"
  assume_role {
    role_arn = "arn:aws:iam::222222222222:role/admin"
  }
}

resource "aws_iam_account_alias" "shop" {
  account_alias = "acme-shop"
}

resource "aws_iam_account_alias" "billing" {
  provider      = aws.second
  account_alias = "acme-billing"
}
