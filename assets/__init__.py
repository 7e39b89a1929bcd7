"""Each asset by name. Its dependencies, description, columns and checks come from its step."""
