provider "aws" {
  region = "us-west-2"
}

resource "aws_sns_topic" "team" {
  for_each = toset(["payments", "search"])

  name = each.key
}

moved {
  from = aws_sns_topic.team[0]
  to   = aws_sns_topic.team["payments"]
}
