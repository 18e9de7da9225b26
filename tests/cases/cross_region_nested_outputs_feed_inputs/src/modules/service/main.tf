variable "name" {
  type = string
}

variable "vpc_id" {
  type = string
}

module "firewall" {
  source = "../firewall"
  name   = var.name
  vpc_id = var.vpc_id
}
