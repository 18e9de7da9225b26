locals {
  payments_region = "eu-west-2"
  refunds_region  = "eu-west-1"
}

provider "aws" {
  alias  = "london"
  region = local.payments_region
}

provider "aws" {
  alias  = "ireland"
  region = local.refunds_region
}

resource "aws_sqs_queue" "payments" {
  provider = aws.london

  name = "payments"
}

resource "aws_sqs_queue" "refunds" {
  provider = aws.ireland

  name = "refunds"
}
