variable "name" {
  type = string
}

variable "group" {
  type = string
}

variable "location" {
  type = string
}

variable "plan_id" {
  type = string
}

resource "azurerm_linux_web_app" "this" {
  name                = var.name
  resource_group_name = var.group
  location            = var.location
  service_plan_id     = var.plan_id

  site_config {}
}
