"""What each provider says of its own types: a folder of generated facts for each, and their generator."""
