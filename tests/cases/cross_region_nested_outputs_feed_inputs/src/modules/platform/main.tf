module "network" {
  source = "../network"
}

output "vpc_id" {
  value = module.network.id
}
