"""Words in names that suggest a region or an account."""
