provider "aws" {
  region = "eu-west-2"
}

module "site" {
  source = "./modules/site"
  for_each = {
    "shop.example.com"             = "10.0.0.0/16"
    "shop.example.com[\"canary\"]" = "10.1.0.0/16"
    "module.site[0]"               = "10.2.0.0/16"
  }

  cidr = each.value
}
