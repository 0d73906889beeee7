"""One module per task, found by its name. Each defines one `Gallery`."""
