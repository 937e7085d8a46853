"""Find leaks that are already baked into a table."""
