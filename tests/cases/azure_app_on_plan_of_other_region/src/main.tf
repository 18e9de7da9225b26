provider "azurerm" {
  features {}
}

resource "azurerm_resource_group" "this" {
  name     = "rg-portal"
  location = "Australia East"
}

module "hosting" {
  source   = "./modules/hosting"
  group    = azurerm_resource_group.this.name
  location = azurerm_resource_group.this.location
}

module "live" {
  source   = "./modules/app"
  name     = "acme-portal-live"
  group    = azurerm_resource_group.this.name
  location = "australiaeast"
  plan_id  = module.hosting.plan_id
}

module "standby" {
  source   = "./modules/app"
  name     = "acme-portal-standby"
  group    = azurerm_resource_group.this.name
  location = "Australia Southeast"
  plan_id  = module.hosting.plan_id
}
