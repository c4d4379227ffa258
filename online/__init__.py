"""From a frame to the animals in it."""
