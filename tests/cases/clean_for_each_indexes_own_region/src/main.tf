provider "aws" {
  region = "us-east-2"
}

variable "cells" {
  type = map(object({ region = string, cidr = string }))
  default = {
    blue  = { region = "us-east-2", cidr = "10.0.0.0/16" }
    green = { region = "eu-west-1", cidr = "10.1.0.0/16" }
  }
}

resource "aws_vpc" "cell" {
  for_each = var.cells

  region     = each.value.region
  cidr_block = each.value.cidr
}

resource "aws_subnet" "private" {
  for_each = var.cells

  region            = each.value.region
  vpc_id            = aws_vpc.cell[each.key].id
  cidr_block        = cidrsubnet(each.value.cidr, 8, 1)
  availability_zone = "${each.value.region}a"
}

resource "aws_security_group" "web" {
  for_each = aws_vpc.cell

  region = each.value.region
  name   = "web"
  vpc_id = each.value.id
}
