provider "aws" {
  region = "eu-west-1"
}

provider "aws" {
  alias  = "global"
  region = "us-east-1"
}

module "site_eu_west_1" {
  source = "./modules/site"
  providers = {
    aws      = aws
    aws.edge = aws.global
  }
}
