"""Record a run, and replay it without a leak."""
