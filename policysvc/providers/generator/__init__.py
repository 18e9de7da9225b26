"""Makes a provider's generated files from what the provider says of itself."""
