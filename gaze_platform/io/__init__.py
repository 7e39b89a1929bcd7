"""Reading users' tables and text, writing files whole, and file locks."""
