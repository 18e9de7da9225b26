module "audit" {
  source   = "./modules/legacy"
  settings = { name = "audit" }
}

module "reports" {
  source   = "./modules/legacy"
  settings = { name = "reports", placement = { region = "eu-west-3" } }
}
