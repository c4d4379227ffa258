"""Paths and speeds, for any animal."""
