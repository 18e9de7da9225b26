variable "stage" {
  type = string
}

provider "aws" {
  alias  = "ohio"
  region = local.regions.orders
}

provider "aws" {
  alias  = "frankfurt"
  region = local.regions["billing"]
}

resource "aws_sns_topic" "orders" {
  provider = aws.ohio

  name = "orders"
}

resource "aws_sns_topic" "billing" {
  provider = aws.frankfurt

  name = "billing"
}
