"""Run-and-tumble statistics of a walking animal (doi:10.1371/journal.pcbi.1014069). See docs/run-and-tumble.md."""
