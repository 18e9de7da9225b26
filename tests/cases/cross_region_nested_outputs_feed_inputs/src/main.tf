provider "aws" {
  region = "eu-west-1"
}

provider "aws" {
  alias  = "standby"
  region = "eu-central-1"
}

module "platform" {
  source = "./modules/platform"
}

module "live" {
  source = "./modules/service"
  name   = "checkout-live"
  vpc_id = module.platform.vpc_id
}

module "standby" {
  source    = "./modules/service"
  providers = { aws = aws.standby }

  name   = "checkout-standby"
  vpc_id = module.platform.vpc_id
}
