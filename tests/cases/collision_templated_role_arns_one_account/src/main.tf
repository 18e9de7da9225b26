variable "accounts" {
  type    = map(string)
  default = { network = "111111111111", workload = "111111111111", security = "333333333333" }
}

provider "aws" {
  alias  = "network"
  region = "eu-west-1"

  assume_role {
    role_arn = "arn:aws:iam::${var.accounts["network"]}:role/network-admin"
  }
}

provider "aws" {
  alias  = "workload"
  region = "eu-central-1"

  assume_role {
    role_arn = format("arn:aws:iam::%s:role/workload-admin", var.accounts.workload)
  }
}

provider "aws" {
  alias  = "security"
  region = "eu-west-1"

  dynamic "assume_role" {
    for_each = contains(keys(var.accounts), "security") ? [var.accounts.security] : []

    content {
      role_arn = "arn:aws:iam::${assume_role.value}:role/network-admin"
    }
  }
}

module "network" {
  source    = "./modules/logs"
  providers = { aws = aws.network }
}

module "workload" {
  source    = "./modules/logs"
  providers = { aws = aws.workload }
}

module "security" {
  source    = "./modules/logs"
  providers = { aws = aws.security }
}
