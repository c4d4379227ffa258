"""What a running rig is told to do, and what it says about itself."""
