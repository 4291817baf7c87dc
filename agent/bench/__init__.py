"""The code behind `camer bench`. Only the command line imports it."""
