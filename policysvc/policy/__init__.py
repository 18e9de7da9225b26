"""Policy sets: what each is given, and how its results become findings."""
