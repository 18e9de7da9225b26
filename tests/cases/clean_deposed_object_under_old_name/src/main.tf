provider "aws" {
  region = "eu-west-1"
}

resource "aws_sns_topic" "events" {
  name = "events-v2"

  lifecycle {
    create_before_destroy = true
  }
}
