provider "aws" {
  alias = "source"
}

provider "aws" {
  alias = "destination"
}

resource "aws_sns_topic" "source" {
  provider = aws.source

  name = "changes"
}

resource "aws_sqs_queue" "destination" {
  provider = aws.destination

  name = "changes"
}

resource "aws_sns_topic_subscription" "source" {
  provider = aws.source

  topic_arn = aws_sns_topic.source.arn
  protocol  = "sqs"
  endpoint  = aws_sqs_queue.destination.arn
}
