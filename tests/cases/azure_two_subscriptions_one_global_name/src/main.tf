locals {
  subscriptions = {
    dev  = "00000000-0000-0000-0000-000000000002"
    prod = "00000000-0000-0000-0000-000000000003"
  }
}

provider "azurerm" {
  alias           = "dev"
  subscription_id = local.subscriptions.dev
  features {}
}

provider "azurerm" {
  alias           = "prod"
  subscription_id = local.subscriptions.prod
  features {}
}

module "dev" {
  source    = "./modules/platform"
  providers = { azurerm = azurerm.dev }

  registry = "AcmeImages"
}

module "prod" {
  source    = "./modules/platform"
  providers = { azurerm = azurerm.prod }

  registry = "acmeimages"
}
