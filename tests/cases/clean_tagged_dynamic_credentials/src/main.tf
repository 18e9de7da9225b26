variable "tfc_aws_dynamic_credentials" {
  default = {
    default = { shared_config_file = "default.cfg" }
    aliases = { AUDIT = { shared_config_file = "audit.cfg" } }
  }
}

provider "aws" {
  region                     = "eu-west-1"
  shared_config_files        = [var.tfc_aws_dynamic_credentials.default.shared_config_file]
  skip_requesting_account_id = true
}

provider "aws" {
  alias                      = "audit"
  region                     = "eu-west-1"
  shared_config_files        = [var.tfc_aws_dynamic_credentials.aliases["AUDIT"].shared_config_file]
  skip_requesting_account_id = true
}

resource "aws_iam_group" "main" {
  name = "readers"
}

resource "aws_iam_group" "audit" {
  provider = aws.audit
  name     = "readers"
}
