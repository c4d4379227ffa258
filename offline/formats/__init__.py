"""Other tools' files, in and out. See docs/formats.md."""
