provider "aws" {
  region = "us-east-1"
}

provider "aws" {
  alias  = "canada"
  region = "ca-central-1"
}

resource "aws_cloudwatch_log_group" "audit" {
  name = "/audit"
}

module "logs" {
  source    = "./modules/logs"
  providers = { aws = aws.canada }
}
