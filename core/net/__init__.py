"""Reaching a rig: addresses, keys, ports and commands."""
