"""Work out what each leak of a traced run adds to its score."""
