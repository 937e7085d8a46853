"""Record a traced run's operations, and replay them in a worker with a leak repaired."""
