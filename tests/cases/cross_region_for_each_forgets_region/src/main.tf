provider "aws" {
  region = "us-east-2"
}

locals {
  cells = {
    blue  = { region = "us-east-2", cidr = "10.0.0.0/16" }
    green = { region = "eu-west-1", cidr = "10.1.0.0/16" }
  }
}

resource "aws_vpc" "cell" {
  for_each = local.cells

  region     = each.value.region
  cidr_block = each.value.cidr
}

resource "aws_subnet" "private" {
  for_each = local.cells

  vpc_id     = aws_vpc.cell[each.key].id
  cidr_block = cidrsubnet(each.value.cidr, 8, 1)
}
