provider "aws" {
  alias  = "primary"
  region = "eu-west-1"
}

provider "aws" {
  alias  = "standby"
  region = "eu-north-1"
}

module "primary" {
  source    = "./modules/site"
  providers = { aws = aws.primary }
}

module "standby" {
  source    = "./modules/site"
  providers = { aws = aws.standby }
}
