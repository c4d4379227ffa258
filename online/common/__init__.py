"""What the trackers share: scheduling surveys, operations on pictures, and the scene's motion."""
