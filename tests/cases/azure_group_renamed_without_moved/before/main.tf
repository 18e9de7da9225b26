provider "azurerm" {
  features {}
}

resource "azurerm_resource_group" "main" {
  name     = "rg-platform"
  location = "France Central"
}
