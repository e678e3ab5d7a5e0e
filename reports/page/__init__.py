"""Renders the report as one offline web page."""
