resource "aws_vpc" "primary" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_vpc" "replica" {
  provider = aws.replica

  cidr_block = "10.1.0.0/16"
}

output "vpcs" {
  value = {
    primary = { id = aws_vpc.primary.id, cidr = aws_vpc.primary.cidr_block }
    replica = { id = aws_vpc.replica.id, cidr = aws_vpc.replica.cidr_block }
  }
}
