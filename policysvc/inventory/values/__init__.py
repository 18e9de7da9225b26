"""What an argument is, what it refers to, and whether it is secret."""
