"""Watching the disk, the clock, the tracker and the animals, and raising alerts about them."""
