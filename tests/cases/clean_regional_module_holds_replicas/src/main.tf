provider "aws" {
  region = "us-east-1"
}

provider "aws" {
  alias  = "backup"
  region = "us-west-2"
}

module "store" {
  source   = "./modules/store"
  for_each = toset(["us-east-1"])
  providers = {
    aws         = aws
    aws.replica = aws.backup
  }
}
