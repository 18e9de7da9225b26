provider "helm" {
  kubernetes = { host = "https://blue.invalid" }
}

resource "helm_release" "metrics" {
  name  = "Metrics-v1.2"
  chart = "./chart"
}
