"""From samples to ground truth: trials, filters, quantizing and voting."""
