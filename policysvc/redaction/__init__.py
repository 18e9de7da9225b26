"""Finds a plan's secrets, and takes them out of text, plans, source and reports."""
