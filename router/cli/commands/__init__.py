"""One module for each command. Its `app` is loaded only when that command is run."""
