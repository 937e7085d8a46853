"""Tables: reading them, checking them and taking rows from them."""
