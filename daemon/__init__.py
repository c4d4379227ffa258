"""The running rig: its processes, the live loop, and the life of a recording."""
