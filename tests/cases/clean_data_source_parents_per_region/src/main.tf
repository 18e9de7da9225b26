provider "aws" {
  region = "eu-west-3"
}

provider "aws" {
  alias  = "milan"
  region = "eu-south-1"
}

data "aws_vpc" "paris" {
  default = true
}

data "aws_vpc" "milan" {
  provider = aws.milan

  default = true
}

data "aws_iam_policy_document" "publish" {
  statement {
    actions   = ["sns:Publish"]
    resources = ["*"]

    principals {
      type        = "Service"
      identifiers = ["events.amazonaws.com"]
    }
  }
}

resource "aws_security_group" "paris" {
  name   = "peer"
  vpc_id = data.aws_vpc.paris.id

  ingress {
    from_port   = 443
    to_port     = 443
    protocol    = "tcp"
    cidr_blocks = [data.aws_vpc.milan.cidr_block]
  }
}

resource "aws_security_group" "milan" {
  provider = aws.milan

  name   = "peer"
  vpc_id = data.aws_vpc.milan.id

  ingress {
    from_port   = 443
    to_port     = 443
    protocol    = "tcp"
    cidr_blocks = [data.aws_vpc.paris.cidr_block]
  }
}

resource "aws_sns_topic" "milan" {
  provider = aws.milan

  name   = "events"
  policy = data.aws_iam_policy_document.publish.json
}
