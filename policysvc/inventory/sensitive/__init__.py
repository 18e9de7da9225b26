"""The secrets that only the inventory can find, and the texts that it knows to be public."""
