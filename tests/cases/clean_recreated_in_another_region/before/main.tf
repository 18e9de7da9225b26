provider "aws" {
  alias  = "old"
  region = "us-east-1"
}

resource "aws_sns_topic" "old" {
  provider = aws.old

  name = "invoices"
}
