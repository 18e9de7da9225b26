provider "aws" {
  alias  = "us_west_2"
  region = local.regions.trial
}
