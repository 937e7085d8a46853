"""Confidence intervals for held-out scores."""
