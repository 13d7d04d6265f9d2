"""From problems to rollouts, in memory or in shards."""
