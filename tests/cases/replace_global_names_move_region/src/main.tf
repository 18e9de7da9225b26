provider "aws" {
  region              = "us-east-2"
  allowed_account_ids = ["123456789012"]
}

provider "aws" {
  alias               = "dublin"
  region              = "eu-west-1"
  allowed_account_ids = ["123456789012"]
}

module "new" {
  source    = "./modules/stack"
  providers = { aws = aws.dublin }
}
