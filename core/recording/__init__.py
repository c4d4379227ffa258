"""A recording on disk: written crash-safe while it runs, and read whether or not it ended well."""
