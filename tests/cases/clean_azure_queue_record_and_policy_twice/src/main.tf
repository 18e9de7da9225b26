provider "azurerm" {
  features {}
}

resource "azurerm_resource_group" "shop" {
  name     = "rg-shop"
  location = "westeurope"
}

resource "azurerm_servicebus_namespace" "shop" {
  name                = "sb-shop-4711"
  location            = azurerm_resource_group.shop.location
  resource_group_name = azurerm_resource_group.shop.name
  sku                 = "Standard"
}

resource "azurerm_servicebus_namespace" "audit" {
  name                = "sb-audit-4711"
  location            = azurerm_resource_group.shop.location
  resource_group_name = azurerm_resource_group.shop.name
  sku                 = "Standard"
}

resource "azurerm_servicebus_queue" "orders" {
  name         = "orders"
  namespace_id = azurerm_servicebus_namespace.shop.id
}

resource "azurerm_servicebus_queue" "orders_copy" {
  name         = "orders"
  namespace_id = azurerm_servicebus_namespace.audit.id
}

resource "azurerm_dns_zone" "shop" {
  name                = "shop.example.com"
  resource_group_name = azurerm_resource_group.shop.name
}

resource "azurerm_dns_mx_record" "mail" {
  zone_name           = azurerm_dns_zone.shop.name
  resource_group_name = azurerm_resource_group.shop.name
  ttl                 = 300

  record {
    preference = 10
    exchange   = "mail.example.com"
  }
}

resource "azurerm_dns_mx_record" "newsletter" {
  name                = "news"
  zone_name           = azurerm_dns_zone.shop.name
  resource_group_name = azurerm_resource_group.shop.name
  ttl                 = 300

  record {
    preference = 20
    exchange   = "news.example.com"
  }
}

# A record of another kind may have the same name.
resource "azurerm_dns_txt_record" "spf" {
  name                = "@"
  zone_name           = azurerm_dns_zone.shop.name
  resource_group_name = azurerm_resource_group.shop.name
  ttl                 = 300

  record {
    value = "v=spf1 mx -all"
  }
}

resource "azurerm_policy_definition" "audit" {
  name         = "require-owner"
  display_name = "Audit a missing owner tag"
  policy_type  = "Custom"
  mode         = "Indexed"
  policy_rule  = jsonencode({ if = { field = "tags.owner", exists = false }, then = { effect = "audit" } })
}

resource "azurerm_policy_definition" "deny" {
  name                = "require-owner"
  management_group_id = "/providers/Microsoft.Management/managementGroups/platform"
  display_name        = "Deny a missing owner tag"
  policy_type         = "Custom"
  mode                = "Indexed"
  policy_rule         = jsonencode({ if = { field = "tags.owner", exists = false }, then = { effect = "deny" } })
}
