variable "settings" {
  type = object({
    name      = string
    placement = optional(object({ region = optional(string, "ca-central-1") }), {})
  })
}

provider "aws" {
  region = var.settings.placement.region
}

resource "aws_sns_topic" "this" {
  name = var.settings.name
}
