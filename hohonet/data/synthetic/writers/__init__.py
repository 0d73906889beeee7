"""One module per dataset, each with one `Writer`."""
