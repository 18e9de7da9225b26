provider "aws" {
  region = "us-west-2"
}

module "team" {
  source   = "./modules/team"
  for_each = toset(["payments", "search"])
  name     = each.key
}

moved {
  from = module.team[0]
  to   = module.team["payments"]
}

moved {
  from = module.team[1]
  to   = module.team["search"]
}
