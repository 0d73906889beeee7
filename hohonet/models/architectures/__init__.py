"""One module per network, found by its name. Each defines one `Architecture`."""
