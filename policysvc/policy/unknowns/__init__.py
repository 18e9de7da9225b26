"""Finds what a policy's result owes to values that are not known until apply.

OPA has no unknown value: a rule that reads one finds nothing there, and passes. So a policy is translated into a
three-valued twin, which is evaluated on an input that has a marker in place of each such value.
"""
