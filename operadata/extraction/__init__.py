"""From clips to the tables of crops, sound and motion."""
