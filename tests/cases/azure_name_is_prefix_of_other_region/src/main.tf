provider "azurerm" {
  features {}
}

resource "azurerm_resource_group" "this" {
  for_each = {
    orders  = { suffix = "eastus", location = "East US 2" }
    billing = { suffix = "eastus2", location = "East US 2" }
    search  = { suffix = "centralus", location = "North Central US" }
    media   = { suffix = "southcentralus", location = "South Central US" }
  }

  name     = "rg-${each.key}-${each.value.suffix}"
  location = each.value.location
}
