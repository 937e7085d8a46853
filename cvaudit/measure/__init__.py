"""How much each leak inflates a score."""
