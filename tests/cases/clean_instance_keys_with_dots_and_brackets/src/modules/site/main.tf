variable "cidr" {
  type = string
}

resource "aws_vpc" "this" {
  cidr_block = var.cidr
}

resource "aws_security_group" "ingress" {
  for_each = { "0.0.0.0/0" = "public", "[::]/0" = "public-v6" }
  name     = each.value
  vpc_id   = aws_vpc.this.id
}
