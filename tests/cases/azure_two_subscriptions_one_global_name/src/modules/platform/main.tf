variable "registry" {
  type = string
}

resource "azurerm_resource_group" "this" {
  name     = "rg-platform"
  location = "northeurope"
}

resource "azurerm_user_assigned_identity" "this" {
  name                = "id-pull"
  resource_group_name = azurerm_resource_group.this.name
  location            = azurerm_resource_group.this.location
}

resource "azurerm_container_registry" "this" {
  name                = var.registry
  resource_group_name = azurerm_resource_group.this.name
  location            = azurerm_resource_group.this.location
  sku                 = "Basic"
}
