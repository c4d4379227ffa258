"""The `rigtrack` command: parses, calls, prints."""
