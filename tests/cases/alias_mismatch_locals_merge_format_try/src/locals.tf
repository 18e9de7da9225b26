locals {
  defaults = {
    orders  = { area = "us", side = "east", number = 2 }
    billing = { area = "eu", side = "central" }
  }
  overrides = {
    prod = { billing = { side = "west" } }
  }
  sites   = { for name, site in local.defaults : name => merge(site, try(local.overrides[var.stage][name], {})) }
  regions = { for name, site in local.sites : name => format("%s-%s-%d", site.area, site.side, try(site.number, 1)) }
}
