"""Processes, and the life of a recording."""
