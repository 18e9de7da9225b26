provider "aws" {
  region  = "us-east-1"
  profile = "base"
}

provider "aws" {
  alias   = "dev"
  region  = "us-east-1"
  profile = "dev"
}

provider "aws" {
  alias   = "prod"
  region  = "us-east-1"
  profile = "prod"
}

module "management" {
  source = "./modules/baseline"
}

module "dev" {
  source    = "./modules/baseline"
  providers = { aws = aws.dev }
}

module "prod" {
  source    = "./modules/baseline"
  providers = { aws = aws.prod }
}
