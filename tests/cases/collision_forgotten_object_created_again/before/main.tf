provider "aws" {
  region = "us-east-1"
}

resource "aws_cloudwatch_log_group" "old" {
  name = "/shop/web"
}
