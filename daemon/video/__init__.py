"""Keeping a live recording's video."""
