provider "azurerm" {
  features {}
}

locals {
  hubs = {
    uksouth       = { cidr = "10.0.0.0/16", peer = "swedencentral" }
    swedencentral = { cidr = "10.1.0.0/16", peer = "uksouth" }
  }
}

resource "azurerm_resource_group" "this" {
  for_each = local.hubs

  name     = "rg-hub-${each.key}"
  location = each.key
}

resource "azurerm_virtual_network" "this" {
  for_each = local.hubs

  name                = "vnet-hub-${each.key}"
  resource_group_name = azurerm_resource_group.this[each.key].name
  location            = each.key
  address_space       = [each.value.cidr]
}

resource "azurerm_subnet" "gateway" {
  for_each = azurerm_virtual_network.this

  name                 = "GatewaySubnet"
  resource_group_name  = each.value.resource_group_name
  virtual_network_name = each.value.name
  address_prefixes     = [cidrsubnet(local.hubs[each.key].cidr, 8, 0)]
}

resource "azurerm_subnet" "tools" {
  for_each = azurerm_virtual_network.this

  name                 = "tools"
  resource_group_name  = each.value.resource_group_name
  virtual_network_name = each.value.name
  address_prefixes     = [cidrsubnet(local.hubs[each.key].cidr, 8, 1)]
}

resource "azurerm_network_interface" "probe" {
  for_each = local.hubs

  name                = "nic-probe-${each.key}"
  resource_group_name = azurerm_resource_group.this[each.key].name
  location            = each.key

  ip_configuration {
    name                          = "primary"
    subnet_id                     = azurerm_subnet.tools[each.key].id
    private_ip_address_allocation = "Dynamic"
  }
}

resource "azurerm_virtual_network_peering" "this" {
  for_each = local.hubs

  name                      = "peer-${each.value.peer}"
  resource_group_name       = azurerm_resource_group.this[each.key].name
  virtual_network_name      = azurerm_virtual_network.this[each.key].name
  remote_virtual_network_id = azurerm_virtual_network.this[each.value.peer].id
}

resource "azurerm_private_dns_zone" "blob" {
  name                = "privatelink.blob.core.windows.net"
  resource_group_name = azurerm_resource_group.this["uksouth"].name
}

resource "azurerm_private_dns_zone_virtual_network_link" "blob" {
  for_each = local.hubs

  name                  = "link-${each.key}"
  resource_group_name   = azurerm_resource_group.this["uksouth"].name
  private_dns_zone_name = azurerm_private_dns_zone.blob.name
  virtual_network_id    = azurerm_virtual_network.this[each.key].id
}
