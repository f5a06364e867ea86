"""One module for each command, each a short list of stages."""
