"""Physical cameras: GenICam and USB."""
