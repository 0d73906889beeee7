"""One module per command. Each imports its work when it runs, so that `hohonet --help` stays quick."""
