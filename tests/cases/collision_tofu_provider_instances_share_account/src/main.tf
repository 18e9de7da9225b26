locals {
  stages = {
    dev  = { account = "111111111111", region = "us-east-2" }
    test = { account = "111111111111", region = "us-west-2" }
    prod = { account = "222222222222", region = "us-east-2" }
  }
  retired = []
}

provider "aws" {
  alias    = "stage"
  for_each = local.stages
  region   = each.value.region

  assume_role {
    role_arn = "arn:aws:iam::${each.value.account}:role/terraform"
  }
}

module "stage" {
  source    = "./modules/stage"
  for_each  = { for name, stage in local.stages : name => stage if !contains(local.retired, name) }
  providers = { aws = aws.stage[each.key] }

  name = each.key
}
