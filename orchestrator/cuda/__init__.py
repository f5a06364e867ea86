"""Facts about toolkits, drivers, architectures and errors, and the compatibility verdict."""
