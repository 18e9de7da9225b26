locals {
  locations = ["japaneast", "japanwest"]
}

provider "azurerm" {
  features {}
}

resource "azurerm_resource_group" "this" {
  name     = "rg-messaging"
  location = local.locations[0]
}

resource "azurerm_servicebus_namespace" "this" {
  count = 2

  name                = "acme-bus-${local.locations[count.index]}"
  resource_group_name = azurerm_resource_group.this.name
  location            = local.locations[count.index]
  sku                 = "Standard"
}

resource "azurerm_servicebus_queue" "orders" {
  count = 2

  name         = "orders"
  namespace_id = azurerm_servicebus_namespace.this[count.index].id
}

resource "azurerm_servicebus_topic" "events" {
  count = 2

  name         = "events"
  namespace_id = element(azurerm_servicebus_namespace.this[*].id, count.index)
}
