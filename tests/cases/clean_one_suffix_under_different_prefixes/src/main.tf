provider "aws" {
  region = "eu-west-1"
}

resource "random_id" "suffix" {
  byte_length = 4
}

resource "aws_s3_bucket" "logs" {
  bucket = "acme-logs-${random_id.suffix.hex}"
}

resource "aws_s3_bucket" "assets" {
  bucket = "acme-assets-${random_id.suffix.hex}"
}

resource "aws_sqs_queue" "shard" {
  count = 2

  name = "shard-${count.index}-${random_id.suffix.hex}"
}

module "scratch" {
  source = "./modules/scratch"
  count  = 2
}
