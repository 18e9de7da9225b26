provider "aws" {
  region = "us-east-1"
}

module "regional" {
  source   = "./modules/regional"
  for_each = { us-east-1 = "alpha", eu-west-1 = "bravo", ap-southeast-2 = "charlie" }
  cell     = each.value
}
