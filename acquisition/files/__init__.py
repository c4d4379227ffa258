"""Videos, pictures and recordings as sources of frames."""
