"""One downloader per dataset, found by the name of its module. Each has three functions of a `Location`:

`check_access` raises if a token or an address is needed and not set, `size` estimates the bytes of disk still to come,
and `download` gets them with a `Client`, once the public lists are there.
"""
