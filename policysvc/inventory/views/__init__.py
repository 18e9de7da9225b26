"""What the rest of the package reads from a finished inventory: the rules' input, evidence, gaps and import ids."""
