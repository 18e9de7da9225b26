provider "aws" {
  region = "us-east-1"
}

provider "aws" {
  alias  = "standby"
  region = "us-west-2"
}

resource "aws_vpc" "live" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_kms_key" "live" {
  description = "Live data"
}

resource "aws_sqs_queue" "live" {
  name = "orders"
}

resource "aws_vpc" "standby" {
  provider = aws.standby

  cidr_block = cidrsubnet(replace(aws_vpc.live.cidr_block, "/16", "/8"), 8, 1)
  tags       = { Peer = aws_vpc.live.id }
}

resource "aws_lambda_function" "standby" {
  provider = aws.standby

  function_name = "failover"
  role          = "arn:aws:iam::123456789012:role/failover"
  runtime       = "python3.12"
  handler       = "main.handle"
  filename      = "failover.zip"
  depends_on    = [aws_vpc.live]

  environment {
    variables = {
      LIVE_QUEUE = aws_sqs_queue.live.url
      LIVE_KEY   = aws_kms_key.live.arn
    }
  }
}
