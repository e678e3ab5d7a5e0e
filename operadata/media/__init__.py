"""Reading and writing video, stills and sound."""
