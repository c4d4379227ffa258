"""Head-swing regularity of C. elegans. See docs/head-swing.md."""
