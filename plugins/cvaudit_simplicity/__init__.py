"""Which way is simpler, for the usual parameters."""
