provider "aws" {
  region = "eu-west-1"
}

resource "aws_sqs_queue" "jobs" {
  for_each    = toset(["us-east-1", "us-west-2"])
  name_prefix = "jobs-"
}
