"""The life of a live recording, from the order to start it to its report."""
