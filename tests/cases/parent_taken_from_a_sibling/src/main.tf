provider "azurerm" {
  subscription_id = "00000000-0000-0000-0000-000000000001"
  features {}
}

resource "azurerm_resource_group" "main" {
  name     = "messaging"
  location = "westeurope"
}

resource "azurerm_servicebus_namespace" "main" {
  name                = "acme-orders"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  sku                 = "Standard"
}

resource "azurerm_servicebus_queue" "orders" {
  name         = "orders"
  namespace_id = azurerm_servicebus_namespace.main.id
}

resource "azurerm_servicebus_queue" "copy" {
  name         = azurerm_servicebus_queue.orders.name
  namespace_id = azurerm_servicebus_queue.orders.namespace_id
}
