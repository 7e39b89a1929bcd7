"""Running a network once for each question or picture, and keeping its outputs."""
