"""Generated scenes and simulated subjects."""
