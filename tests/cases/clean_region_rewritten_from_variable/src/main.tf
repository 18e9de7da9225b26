variable "region" {
  type    = string
  default = "us-east-2"
}

provider "aws" {
  region = var.region
}

provider "aws" {
  alias  = "oregon"
  region = replace(var.region, "east", "west")
}

resource "aws_sqs_queue" "live" {
  name = "ingest-live"
}

resource "aws_sqs_queue" "standby" {
  provider = aws.oregon

  name = "ingest-standby"
}
