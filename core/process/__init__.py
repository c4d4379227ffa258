"""Child processes, stopping cleanly, and running many jobs."""
