provider "aws" {
  region = "us-east-1"
}

resource "aws_sns_topic" "invoices" {
  region = "eu-west-1"
  name   = "invoices"

  lifecycle {
    create_before_destroy = true
  }
}
