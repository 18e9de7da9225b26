provider "aws" {
  alias  = "old"
  region = "us-east-1"
}

provider "aws" {
  alias  = "new"
  region = "eu-west-1"
}

resource "aws_sns_topic" "new" {
  provider = aws.new

  name = "invoices"
}
