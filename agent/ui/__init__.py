"""The memory in a browser: `camer ui`."""
