provider "aws" {
  region = "ap-south-1"
}

provider "aws" {
  alias  = "virginia"
  region = "us-east-1"
}

module "edge" {
  source = "./modules/edge"
}

module "cdn" {
  source          = "./modules/cdn"
  certificate_arn = module.edge.certificate_arn
  function_arn    = module.edge.function_arn
}
