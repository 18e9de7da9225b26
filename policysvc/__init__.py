"""A policy service for Terraform run tasks.

The public surface is the command line, the HTTP routes, the report and the policy input.
The modules of this package are internal and may change in any release.
"""

__version__ = "0.2.0"
