"""Splits that respect groups and time."""
