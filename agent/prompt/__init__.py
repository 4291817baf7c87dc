"""What a model is sent. Nothing here reads the store, the clock or the network."""
