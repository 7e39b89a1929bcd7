"""MCAN and other sources of attention."""
