"""The error and the warning that users are meant to see."""


class InputError(Exception):
    """Bad input or usage. The message names the file, the place and the cause."""


class FailureWarning(RuntimeWarning):
    """A failure of ours left a function, or a change to it, out. The result is still correct."""
