"""The built-in sweeps: one piece of work that answers exactly for several candidates."""
