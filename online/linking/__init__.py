"""Giving detections identities that last from frame to frame."""
