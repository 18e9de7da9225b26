provider "aws" {
  alias  = "main"
  region = "eu-west-1"
}

module "orders" {
  source    = "./modules/service"
  providers = { aws = aws.main }

  name = "orders"
}

module "reports" {
  source = "./modules/service"
  name   = "reports"
}
