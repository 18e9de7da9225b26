provider "aws" {
  region = "eu-west-1"
}

provider "aws" {
  alias  = "standby"
  region = "eu-north-1"
}

resource "aws_s3_bucket" "inventory" {
  provider = aws.standby
  bucket   = "acme-fleet-inventory"
}

resource "aws_ssm_resource_data_sync" "inventory" {
  name = "inventory"

  s3_destination {
    bucket_name = aws_s3_bucket.inventory.bucket
    region      = "eu-north-1"
  }
}

resource "aws_subnet" "app" {
  provider   = aws.standby
  vpc_id     = "vpc-0a1b2c3d4e5f60718"
  cidr_block = "10.0.1.0/24"
}

data "aws_subnet" "app" {
  provider = aws.standby
  id       = aws_subnet.app.id
}
