provider "aws" {
  region = "us-east-1"
}

resource "aws_sns_topic" "invoices" {
  region = "us-east-2"
  name   = "invoices"

  lifecycle {
    create_before_destroy = true
  }
}
