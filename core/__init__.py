"""Shared vocabulary: frames, tracks, rig configuration, the wire protocol and the recording format."""
