"""Modules that come from a registry or from git: which versions a plan may have used, and what those versions share."""
