"""Reads the log of a failed apply: which errors it holds, and what they left outside state."""
