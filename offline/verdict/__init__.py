"""Judging how far a recording's tracks can be trusted. Start at `judging`, and see docs/verdict.md."""
