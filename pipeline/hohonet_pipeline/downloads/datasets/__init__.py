"""One downloader per dataset, found by the name of its module."""
