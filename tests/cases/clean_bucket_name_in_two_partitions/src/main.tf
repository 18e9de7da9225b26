provider "aws" {
  region = "us-east-1"
}

provider "aws" {
  alias  = "gov"
  region = "us-gov-west-1"
}

resource "aws_s3_bucket" "main" {
  bucket = "acme-artifacts"
}

resource "aws_s3_bucket" "gov" {
  provider = aws.gov
  bucket   = "acme-artifacts"
}
