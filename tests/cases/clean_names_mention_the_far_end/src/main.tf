provider "aws" {
  region = "us-east-1"
}

provider "aws" {
  alias  = "remote"
  region = "eu-west-1"
}

resource "aws_vpc" "home" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_vpc" "remote" {
  provider = aws.remote

  cidr_block = "10.1.0.0/16"
}

resource "aws_vpc_peering_connection" "eu_west_1" {
  vpc_id      = aws_vpc.home.id
  peer_vpc_id = aws_vpc.remote.id
  peer_region = "eu-west-1"
}

resource "aws_vpc_peering_connection_accepter" "from_us_east_1" {
  provider = aws.remote

  vpc_peering_connection_id = aws_vpc_peering_connection.eu_west_1.id
  auto_accept               = true
}

resource "aws_route" "to_eu_west_1" {
  route_table_id            = aws_vpc.home.main_route_table_id
  destination_cidr_block    = aws_vpc.remote.cidr_block
  vpc_peering_connection_id = aws_vpc_peering_connection_accepter.from_us_east_1.id
}

resource "aws_backup_vault" "copies" {
  provider = aws.remote

  name = "copies-from-us-east-1"
}

resource "aws_sns_topic" "lag" {
  name = "replication-lag-us-east-1-to-eu-west-1"
}
