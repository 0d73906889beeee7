"""One module per feature pyramid, found by its name. Each defines one `Backbone`."""
