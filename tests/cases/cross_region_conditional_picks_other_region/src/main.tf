variable "standby_has_own_key" {
  type    = bool
  default = true
}

locals {
  standby_key_arn = var.standby_has_own_key ? one(aws_kms_key.standby[*].arn) : aws_kms_key.live.arn
}

provider "aws" {
  region = "us-east-1"
}

provider "aws" {
  alias  = "standby"
  region = "us-west-2"
}

resource "aws_kms_key" "live" {
  description = "Live logs"
}

resource "aws_kms_key" "standby" {
  provider = aws.standby
  count    = var.standby_has_own_key ? 1 : 0

  description = "Standby logs"
}

resource "aws_cloudwatch_log_group" "standby" {
  provider = aws.standby

  name       = "/orders/standby"
  kms_key_id = local.standby_key_arn
}
