provider "aws" {
  alias  = "stockholm"
  region = "eu-north-1"
}

module "tenant" {
  source    = "./modules/tenant"
  for_each  = toset(["api.acme.io", "api.globex.io[legacy]", "module.shop.io"])
  providers = { aws = aws.stockholm }

  domain = each.key
}
