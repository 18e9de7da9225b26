"""New names with the region in them, for advice."""
