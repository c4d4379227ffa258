"""What the simulator, the live path and the analysis share."""
