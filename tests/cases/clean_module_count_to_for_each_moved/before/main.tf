provider "aws" {
  region = "us-west-2"
}

module "team" {
  source = "./modules/team"
  count  = 3
  name   = ["payments", "search", "labs"][count.index]
}
