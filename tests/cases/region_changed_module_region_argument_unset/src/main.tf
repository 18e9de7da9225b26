provider "aws" {
  region = "eu-west-2"
}

module "logs" {
  source = "./modules/logs"
}
