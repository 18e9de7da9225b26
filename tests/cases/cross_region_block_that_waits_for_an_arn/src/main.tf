provider "aws" {
  region = "us-east-1"
}

provider "aws" {
  alias  = "standby"
  region = "us-west-2"
}

resource "aws_sqs_queue" "live" {
  name = "live-failures"
}

resource "aws_sqs_queue" "standby" {
  provider = aws.standby
  name     = "standby-failures"
}

module "live" {
  source   = "./function"
  name     = "live"
  failures = aws_sqs_queue.live.arn
}

module "standby" {
  source   = "./function"
  name     = "standby"
  failures = aws_sqs_queue.standby.arn
}
