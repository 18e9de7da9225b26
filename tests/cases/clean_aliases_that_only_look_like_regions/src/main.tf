provider "aws" {
  alias  = "central_logging"
  region = "us-east-1"

  default_tags {
    tags = { Team = "observability" }
  }
}

provider "aws" {
  alias  = "private_ca"
  region = "us-east-1"

  default_tags {
    tags = { Team = "security" }
  }
}

provider "aws" {
  alias  = "west"
  region = "eu-west-2"
}

provider "aws" {
  alias  = "uk"
  region = "eu-west-2"

  assume_role {
    role_arn = "arn:aws:iam::222222222222:role/terraform"
  }
}

provider "aws" {
  alias  = "user1"
  region = "ap-south-1"
}

resource "aws_sns_topic" "a" {
  provider = aws.central_logging

  name = "logs"
}

resource "aws_sns_topic" "b" {
  provider = aws.private_ca

  name = "expiry"
}

resource "aws_sns_topic" "c" {
  provider = aws.west

  name = "orders"
}

resource "aws_sns_topic" "d" {
  provider = aws.uk

  name = "refunds"
}

resource "aws_sns_topic" "e" {
  provider = aws.user1

  name = "sandbox"
}
