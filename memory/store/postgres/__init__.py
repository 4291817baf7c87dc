"""The store on a server. Its modules need the `postgres` extra."""
