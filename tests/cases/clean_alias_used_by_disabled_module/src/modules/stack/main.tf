module "orders" {
  source = "../topic"
  name   = "orders"
}

module "audit" {
  source    = "../topic"
  providers = { aws = aws.records }

  name = "audit"
}
