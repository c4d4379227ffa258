"""What all viewers share: access, the rigs' feeds, and the catalogue of recordings."""
