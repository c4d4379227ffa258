"""The scenes that the simulated camera shows."""
