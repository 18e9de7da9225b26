provider "aws" {
  region = "us-east-1"
}

provider "aws" {
  alias  = "standby"
  region = "us-west-2"
}

resource "random_id" "suffix" {
  byte_length = 4
}

module "live" {
  source  = "registry.example.com/acme/artifacts/aws"
  version = "1.4.0"

  suffix = random_id.suffix.hex
}

module "standby" {
  source    = "registry.example.com/acme/artifacts/aws"
  version   = "1.4.0"
  providers = { aws = aws.standby }

  suffix = random_id.suffix.hex
}
