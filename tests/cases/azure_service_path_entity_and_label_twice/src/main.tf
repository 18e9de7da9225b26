provider "azurerm" {
  subscription_id = "00000000-0000-0000-0000-000000000001"
  features {}
}

resource "azurerm_storage_account" "files" {
  name                     = "acmefiles7731"
  resource_group_name      = "platform"
  location                 = "westeurope"
  account_tier             = "Standard"
  account_replication_type = "LRS"
}

resource "azurerm_monitor_diagnostic_setting" "logs" {
  for_each           = { first = "blob", second = "blob" }
  name               = "logs"
  target_resource_id = "${azurerm_storage_account.files.id}/${each.value}Services/default"
  storage_account_id = azurerm_storage_account.files.id

  enabled_log {
    category = "StorageRead"
  }
}

resource "azurerm_servicebus_namespace" "main" {
  name                = "acme-orders"
  resource_group_name = "platform"
  location            = "westeurope"
  sku                 = "Standard"
}

resource "azurerm_servicebus_queue" "orders" {
  name         = "orders"
  namespace_id = azurerm_servicebus_namespace.main.id
}

resource "azurerm_servicebus_topic" "orders" {
  name         = "orders"
  namespace_id = azurerm_servicebus_namespace.main.id
}

resource "azurerm_public_ip" "web" {
  for_each            = { first = "acme-web", second = "acme-web" }
  name                = each.key
  resource_group_name = "platform"
  location            = "westeurope"
  allocation_method   = "Static"
  domain_name_label   = each.value
}
