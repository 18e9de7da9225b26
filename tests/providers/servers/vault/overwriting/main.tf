resource "vault_pki_secret_backend_config_urls" "first" {
  issuing_certificates = ["https://a.example.com"]
  backend              = "app-pki"
}

resource "vault_pki_secret_backend_config_urls" "second" {
  issuing_certificates = ["https://b.example.com"]
  backend              = "app-pki"
  depends_on           = [vault_pki_secret_backend_config_urls.first]
}

resource "vault_pki_secret_backend_config_urls" "twin" {
  issuing_certificates = ["https://c.example.com"]
  backend              = "other-pki"
  depends_on           = [vault_pki_secret_backend_config_urls.second]
}
