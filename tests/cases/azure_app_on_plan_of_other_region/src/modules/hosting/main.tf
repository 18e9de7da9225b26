variable "group" {
  type = string
}

variable "location" {
  type = string
}

resource "azurerm_service_plan" "this" {
  name                = "plan-portal"
  resource_group_name = var.group
  location            = var.location
  os_type             = "Linux"
  sku_name            = "P1v3"
}

output "plan_id" {
  value = azurerm_service_plan.this.id
}
