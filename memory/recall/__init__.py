"""From a query to the memories that bear on it."""
