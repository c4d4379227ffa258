"""The rig file: its models, and loading and saving it."""
