variable "regions" {
  type = list(string)
}

locals {
  home_region   = var.regions[0]
  remote_region = element(var.regions, 1)
}

provider "aws" {
  alias  = "sae1"
  region = local.remote_region
}

resource "aws_sns_topic" "receipts" {
  name = "receipts-${local.home_region}"
}
