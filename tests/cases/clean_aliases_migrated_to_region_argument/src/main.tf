locals {
  remote_region = "eu-west-1"
}

provider "aws" {
  region = "us-east-1"
}

resource "aws_cloudwatch_log_group" "home" {
  name = "/shop/home"
}

resource "aws_cloudwatch_log_group" "remote" {
  region = local.remote_region
  name   = "/shop/remote"
}
