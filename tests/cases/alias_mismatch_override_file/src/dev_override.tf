locals {
  payments_region = "us-east-2"
}
