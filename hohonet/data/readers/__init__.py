"""One module per dataset, found by its name. Each defines one `Reader`."""
