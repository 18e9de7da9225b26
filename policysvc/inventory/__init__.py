"""Facts about each resource and provider configuration, with the evidence for them.

`steps.py` runs the steps in order: `values`, `targets`, `placement`, `keys`, `constraints` and `hints`. Each takes the
results of those before it, and imports nothing after it. `inventory.py` adds what may be shown of the facts, and
`views` turns them into the rules' input.
"""
