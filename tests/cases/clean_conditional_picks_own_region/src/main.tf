variable "standby_has_own_key" {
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

resource "aws_kms_key" "live" {
  description = "Live queues"
}

resource "aws_kms_key" "standby" {
  provider = aws.standby

  description = "Standby queues"
}

resource "aws_sqs_queue" "live" {
  name              = "orders-live"
  kms_master_key_id = aws_kms_key.live.arn
}

resource "aws_sqs_queue" "standby" {
  provider = aws.standby

  name              = "orders-standby"
  kms_master_key_id = var.standby_has_own_key ? aws_kms_key.standby.arn : aws_kms_key.live.arn
}
