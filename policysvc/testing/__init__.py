"""Runs a policy folder's unit tests and plan fixtures."""
