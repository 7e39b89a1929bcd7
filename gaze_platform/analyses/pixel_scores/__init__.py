"""The usual scores with no threshold, on pixels and on regions."""
