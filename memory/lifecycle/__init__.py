"""What keeps a store true and tidy over years: importance, the archive, links, and facts that change."""
