provider "azurerm" {
  features {}
}

resource "azurerm_resource_group" "west_europe" {
  name     = "rg-shop-weu"
  location = "West Europe"
}

resource "azurerm_virtual_network" "this" {
  name                = "vnet-shop-westeurope"
  resource_group_name = azurerm_resource_group.west_europe.name
  location            = "WestEurope"
  address_space       = ["10.0.0.0/16"]
}

resource "azurerm_subnet" "this" {
  name                 = "app"
  resource_group_name  = azurerm_resource_group.west_europe.name
  virtual_network_name = azurerm_virtual_network.this.name
  address_prefixes     = ["10.0.1.0/24"]
}

resource "azurerm_public_ip" "this" {
  name                = "pip-contact-us"
  resource_group_name = azurerm_resource_group.west_europe.name
  location            = "west europe"
  allocation_method   = "Static"
}

resource "azurerm_network_interface" "this" {
  name                = "nic-shop"
  resource_group_name = azurerm_resource_group.west_europe.name
  location            = "westeurope"

  ip_configuration {
    name                          = "primary"
    subnet_id                     = azurerm_subnet.this.id
    public_ip_address_id          = azurerm_public_ip.this.id
    private_ip_address_allocation = "Dynamic"
  }
}
