"""The error that users are meant to see."""


class InputError(Exception):
    """Bad input or usage. The message names the file, the place and the cause."""
