"""What must be unique, and within what."""
