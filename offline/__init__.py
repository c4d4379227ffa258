"""From trajectories to science: reading, export and reports."""
