provider "aws" {
  region = "us-west-2"
}

resource "aws_vpc" "this" {
  count = 2

  cidr_block = "10.${count.index}.0.0/16"
}

locals {
  networks = { main = aws_vpc.this[0], sandbox = aws_vpc.this[1] }
}

resource "aws_security_group" "app" {
  name   = "app"
  vpc_id = aws_vpc.this[0].id
}

module "worker" {
  source = "./modules/group"
  vpc_id = local.networks.main.id
}

module "sandbox" {
  source = "./modules/group"
  vpc_id = local.networks.sandbox.id
}
