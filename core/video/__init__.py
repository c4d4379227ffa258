"""A recording's pixels: whole frames in movies, and lossless patches around the animals. See docs/video.md."""
