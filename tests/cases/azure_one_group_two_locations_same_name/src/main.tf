variable "locations" {
  type    = list(string)
  default = ["Canada Central", "Canada East"]
}

provider "azurerm" {
  features {}
}

resource "azurerm_resource_group" "this" {
  name     = "rg-network"
  location = var.locations[0]
}

resource "azurerm_network_security_group" "web" {
  count = length(var.locations)

  name                = "nsg-web"
  resource_group_name = azurerm_resource_group.this.name
  location            = var.locations[count.index]
}
