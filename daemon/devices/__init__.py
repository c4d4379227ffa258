"""The devices that act on the experiment as the tracks come in."""
