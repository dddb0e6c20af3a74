"""Running a search: the loop, its folder, and going on exactly after a stop."""
