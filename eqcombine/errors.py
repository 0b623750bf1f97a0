"""The error and the warning that users are meant to see."""


class InputError(Exception):
    """Bad input or usage. The message names the file, the place and the cause."""


class FailureWarning(RuntimeWarning):
    """A failure of ours cost a function some or all of its changes. The result is still correct."""
