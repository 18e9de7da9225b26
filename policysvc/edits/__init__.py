"""Finds the edit of the source that would give a rule what it asks for, and harm nothing else."""
