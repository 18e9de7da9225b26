"""Configurations that callers send: to publish them, or to replay runs under them."""
