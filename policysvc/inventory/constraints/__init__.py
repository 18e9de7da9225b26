"""Which two things must be in one place."""
