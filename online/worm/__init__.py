"""Frame to worms: outlines, centerlines through coils and contacts, and the shift of the plate."""
