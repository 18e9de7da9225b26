variable "address" {}

provider "vault" {
  address          = var.address
  skip_child_token = true
}
