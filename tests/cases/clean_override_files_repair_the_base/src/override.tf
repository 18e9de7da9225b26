provider "aws" {
  alias  = "us_west_2"
  region = local.regions.final
}

resource "aws_sns_topic" "alerts_us_west_2" {
  provider = aws.us_west_2
}
