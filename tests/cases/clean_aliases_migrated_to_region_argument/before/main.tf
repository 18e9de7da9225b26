provider "aws" {
  region = "us-east-1"
}

provider "aws" {
  alias  = "remote"
  region = "eu-west-1"
}

resource "aws_cloudwatch_log_group" "home" {
  name = "/shop/home"
}

resource "aws_cloudwatch_log_group" "remote" {
  provider = aws.remote

  name = "/shop/remote"
}
