provider "helm" {
  kubernetes = { host = "https://blue.invalid" }
}

resource "helm_release" "metrics" {
  name  = "metrics-v1.2"
  chart = "./chart"
}
