provider "aws" {
  region = "eu-west-1"
}

provider "aws" {
  alias  = "standby"
  region = "eu-north-1"
}

resource "aws_ec2_transit_gateway" "main" {}

resource "aws_ec2_transit_gateway_peering_attachment" "link" {
  transit_gateway_id      = aws_ec2_transit_gateway.main.id
  peer_transit_gateway_id = "tgw-0a1b2c3d4e5f60718"
  peer_region             = "eu-north-1"
}

resource "aws_ec2_transit_gateway_route_table_association" "first" {
  transit_gateway_attachment_id  = aws_ec2_transit_gateway_peering_attachment.link.id
  transit_gateway_route_table_id = "tgw-rtb-0a1b2c3d4e5f60001"
}

resource "aws_ec2_transit_gateway_route_table_association" "second" {
  transit_gateway_attachment_id  = aws_ec2_transit_gateway_peering_attachment.link.id
  transit_gateway_route_table_id = "tgw-rtb-0a1b2c3d4e5f60002"
}
