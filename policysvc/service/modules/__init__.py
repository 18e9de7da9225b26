"""Downloads the modules that a plan uses, from registries and git servers."""
