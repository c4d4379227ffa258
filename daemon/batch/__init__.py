"""Tracking files instead of a live camera."""
