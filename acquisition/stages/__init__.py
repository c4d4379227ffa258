"""Stages, and the thread that drives one in the camera's process. `daemon/devices` decides where it goes."""
