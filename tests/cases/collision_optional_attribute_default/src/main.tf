variable "sites" {
  type = map(object({
    region = optional(string, "eu-west-1")
    owner  = optional(string)
  }))
}

provider "aws" {
  region = var.sites["live"].region
}

provider "aws" {
  alias  = "standby"
  region = var.sites["standby"].region
}

resource "aws_dynamodb_table" "live" {
  name         = "sessions"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"

  attribute {
    name = "id"
    type = "S"
  }
}

resource "aws_dynamodb_table" "standby" {
  provider = aws.standby

  name         = "sessions"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"

  attribute {
    name = "id"
    type = "S"
  }
}
