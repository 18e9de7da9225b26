provider "aws" {
  alias  = "ireland"
  region = "eu-west-1"
}

provider "aws" {
  alias  = "stockholm"
  region = "eu-north-1"
}

module "mirror" {
  source = "./modules/mirror"
  providers = {
    aws.source      = aws.ireland
    aws.destination = aws.stockholm
  }
}
