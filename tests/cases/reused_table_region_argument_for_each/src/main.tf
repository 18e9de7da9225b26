locals {
  regions = toset(["us-east-1", "eu-west-1"])
}

provider "aws" {
  region = "us-east-1"
}

resource "aws_dynamodb_table" "carts" {
  for_each = local.regions

  region       = each.key
  name         = "carts"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"

  attribute {
    name = "id"
    type = "S"
  }
}

resource "aws_kinesis_stream" "clicks" {
  for_each = local.regions

  region      = each.key
  name        = "clicks-${each.key}"
  shard_count = 1
}
