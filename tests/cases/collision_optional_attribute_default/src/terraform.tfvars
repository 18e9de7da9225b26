sites = {
  live    = { region = "eu-west-1" }
  standby = { owner = "resilience" }
}
