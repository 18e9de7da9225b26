provider "aws" {
  region = "eu-west-1"
}

provider "aws" {
  alias  = "standby"
  region = "eu-north-1"
}

variable "kind" {
  type    = string
  const   = true
  default = "site"
}

module "spare" {
  source    = "./modules/${var.kind}"
  providers = { aws = aws.standby }
}
