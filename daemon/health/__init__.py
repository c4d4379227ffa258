"""Watching the rig, and raising alerts."""
