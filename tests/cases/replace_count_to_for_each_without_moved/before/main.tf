provider "aws" {
  region = "us-west-2"
}

resource "aws_sns_topic" "team" {
  count = 2

  name = ["payments", "search"][count.index]
}
