"""Nested cross-validation that does each distinct piece of work once."""
