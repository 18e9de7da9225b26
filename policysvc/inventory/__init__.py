"""Facts about each resource and provider configuration, with the evidence for them."""
