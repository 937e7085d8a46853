"""The built-in checks, which load by entry point as any other plugin does."""
