provider "aws" {
  region = "eu-west-1"
}

resource "aws_cloudwatch_log_group" "events" {
  name = "events-v1"

  lifecycle {
    create_before_destroy = true
  }
}
