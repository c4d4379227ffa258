"""Cameras and the frame ring."""
