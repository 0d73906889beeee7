"""The experiment around the library: parameters, stages, tracking, reports and the command line."""
