"""Formats a table for reading: as a grid of cells, and from that as Markdown and LaTeX."""
