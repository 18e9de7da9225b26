locals {
  placeholder = "us-east-1"
  regions     = { trial = "eu-west-1", final = "us-west-2" }
}

provider "aws" {
  alias  = "us_west_2"
  region = local.placeholder
}

resource "aws_sns_topic" "alerts_us_west_2" {
  name = "alerts"
}
