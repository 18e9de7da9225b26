variable "recovery_enabled" {
  type    = bool
  default = false
}

provider "aws" {
  region = "us-east-1"
}

provider "aws" {
  alias  = "recovery"
  region = "us-west-2"
}

provider "aws" {
  alias  = "audit"
  region = "us-east-2"
}

module "stack" {
  source = "./modules/stack"
  providers = {
    aws         = aws
    aws.records = aws.audit
  }
}

module "recovery" {
  source    = "./modules/topic"
  count     = var.recovery_enabled ? 1 : 0
  providers = { aws = aws.recovery }

  name = "orders"
}
