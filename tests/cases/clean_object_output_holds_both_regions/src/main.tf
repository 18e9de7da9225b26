provider "aws" {
  region = "us-east-1"
}

provider "aws" {
  alias  = "dr"
  region = "us-west-2"
}

module "networks" {
  source = "./modules/networks"
  providers = {
    aws         = aws
    aws.replica = aws.dr
  }
}

resource "aws_security_group" "primary" {
  name   = "database"
  vpc_id = module.networks.vpcs.primary.id
}

resource "aws_security_group" "replica" {
  provider = aws.dr

  name   = "database"
  vpc_id = module.networks.vpcs.replica.id
}
