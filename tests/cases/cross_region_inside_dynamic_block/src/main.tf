variable "private" {
  type    = bool
  default = true
}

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

resource "aws_subnet" "live" {
  vpc_id     = aws_vpc.live.id
  cidr_block = "10.0.1.0/24"
}

resource "aws_security_group" "live" {
  name   = "functions"
  vpc_id = aws_vpc.live.id
}

resource "aws_lambda_function" "standby" {
  provider = aws.standby

  function_name = "reconcile"
  role          = "arn:aws:iam::123456789012:role/reconcile"
  runtime       = "python3.12"
  handler       = "main.handle"
  filename      = "reconcile.zip"

  dynamic "vpc_config" {
    for_each = var.private ? [1] : []

    content {
      subnet_ids         = [aws_subnet.live.id]
      security_group_ids = [aws_security_group.live.id]
    }
  }
}
