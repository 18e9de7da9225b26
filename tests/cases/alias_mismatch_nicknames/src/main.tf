provider "aws" {
  alias  = "oregon"
  region = "us-west-1"
}

provider "aws" {
  alias  = "prod_tokyo"
  region = "ap-northeast-2"
}

provider "aws" {
  alias  = "logs-euc1"
  region = "eu-central-2"
}

provider "aws" {
  alias  = "n_virginia"
  region = "us-east-1"
}

provider "aws" {
  alias  = "sydney_dr"
  region = "ap-southeast-2"
}

resource "aws_sns_topic" "a" {
  provider = aws.oregon

  name = "orders"
}

resource "aws_sns_topic" "b" {
  provider = aws.prod_tokyo

  name = "refunds"
}

resource "aws_sns_topic" "c" {
  provider = aws.logs-euc1

  name = "audit"
}

resource "aws_sns_topic" "d" {
  provider = aws.n_virginia

  name = "billing"
}

resource "aws_sns_topic" "e" {
  provider = aws.sydney_dr

  name = "recovery"
}
