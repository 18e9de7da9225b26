variable "role_arns" {
  type = map(string)
  default = {
    dev  = "arn:aws:iam::111111111111:role/terraform"
    prod = "arn:aws:iam::222222222222:role/terraform"
  }
}

provider "aws" {
  alias               = "dev"
  region              = "eu-west-1"
  allowed_account_ids = ["111111111111"]

  dynamic "assume_role" {
    for_each = compact([lookup(var.role_arns, "dev", "")])

    content {
      role_arn = assume_role.value
    }
  }
}

provider "aws" {
  alias               = "prod"
  region              = "eu-west-1"
  allowed_account_ids = ["222222222222"]

  dynamic "assume_role" {
    for_each = compact([lookup(var.role_arns, "prod", "")])

    content {
      role_arn = assume_role.value
    }
  }
}

resource "aws_ecr_repository" "dev" {
  provider = aws.dev

  name = "storefront"
}

resource "aws_ecr_repository" "prod" {
  provider = aws.prod

  name = "storefront"
}
