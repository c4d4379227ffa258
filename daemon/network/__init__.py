"""The rig's stream and control socket, and collecting its recordings elsewhere."""
