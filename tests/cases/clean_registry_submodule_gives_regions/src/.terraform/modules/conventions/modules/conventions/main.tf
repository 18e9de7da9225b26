variable "market" {
  type = string
}

module "markets" {
  source = "../markets"
}

locals {
  regions = module.markets.regions[lower(var.market)]
}

output "live_region" {
  value = local.regions[0]
}

output "standby_region" {
  value = coalesce(try(local.regions[1], null), local.regions[0])
}
