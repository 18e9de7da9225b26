module "conventions" {
  source  = "registry.example.com/acme/platform/aws//modules/conventions"
  version = "~> 2.1"

  market = "EMEA"
}

provider "aws" {
  alias  = "euc1"
  region = module.conventions.live_region
}

provider "aws" {
  alias  = "euw1"
  region = module.conventions.standby_region
}

resource "aws_sqs_queue" "live" {
  provider = aws.euc1

  name = "exports-${module.conventions.live_region}"
}

resource "aws_sqs_queue" "standby" {
  provider = aws.euw1

  name = "exports-${module.conventions.standby_region}"
}
