"""Groups of animals, and the differences between them. See docs/studies.md."""
