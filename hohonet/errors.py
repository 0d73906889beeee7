"""The one error that users are meant to read."""


class HohonetError(ValueError):
    """Bad input or a missing prerequisite. The message names the cause; the command line shows no traceback."""
