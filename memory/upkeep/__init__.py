"""What keeps a store true and tidy over years: importance, the archive, and forgetting."""
