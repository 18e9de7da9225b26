"""Compares a plan's names with those of other workspaces, for `input.estate`."""
