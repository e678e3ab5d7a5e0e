"""Turns scores into metrics, tables, figures and the report's page."""
