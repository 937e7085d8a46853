"""Find columns built from the current or later targets."""
