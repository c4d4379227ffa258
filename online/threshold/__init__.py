"""The threshold tracker, which finds animals by their difference from the background."""
