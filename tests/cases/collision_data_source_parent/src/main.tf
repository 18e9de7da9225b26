provider "aws" {
  region = "us-east-2"
}

provider "aws" {
  alias  = "california"
  region = "us-west-1"
}

module "bastion" {
  source = "./modules/host"
}

module "runner" {
  source = "./modules/host"
}

module "remote" {
  source    = "./modules/host"
  providers = { aws = aws.california }
}
