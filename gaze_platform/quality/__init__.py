"""What the sessions, subjects and models of a study are like: listings, warnings and figures."""
