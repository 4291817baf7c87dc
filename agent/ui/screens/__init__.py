"""One file for each screen. A handler is a plain function, so it runs off the event loop."""
