provider "aws" {
  region = "eu-west-1"
}

provider "aws" {
  alias  = "standby"
  region = "eu-north-1"
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_vpc" "spare" {
  provider   = aws.standby
  cidr_block = "10.1.0.0/16"
}

resource "aws_vpc_peering_connection" "link" {
  vpc_id      = aws_vpc.main.id
  peer_vpc_id = aws_vpc.spare.id
  peer_region = "eu-north-1"
}

resource "aws_vpc_peering_connection_accepter" "link" {
  provider                  = aws.standby
  vpc_peering_connection_id = aws_vpc_peering_connection.link.id
  auto_accept               = true
}

resource "aws_vpc_peering_connection_options" "first" {
  vpc_peering_connection_id = aws_vpc_peering_connection_accepter.link.id

  requester {
    allow_remote_vpc_dns_resolution = true
  }
}

resource "aws_vpc_peering_connection_options" "second" {
  provider                  = aws.standby
  vpc_peering_connection_id = aws_vpc_peering_connection_accepter.link.id

  accepter {
    allow_remote_vpc_dns_resolution = true
  }
}

data "aws_vpc_peering_connection" "link" {
  provider = aws.standby
  id       = aws_vpc_peering_connection.link.id
}
