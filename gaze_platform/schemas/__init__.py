"""The columns of every table, each declared once."""
