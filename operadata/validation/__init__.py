"""Checks that the tables are whole and that the splits do not leak."""
