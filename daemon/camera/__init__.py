"""The camera's process, and keeping it running."""
