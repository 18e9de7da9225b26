output "regions" {
  value = {
    amer = ["us-east-1"]
    emea = ["eu-central-1", "eu-west-1"]
  }
}
