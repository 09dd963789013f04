"""The one exception that reaches users."""


class UserError(ValueError):
    """A mistake that the user can fix, described in one sentence that names the file, line or key.

    The command line prints it without a traceback and exits with status 2.
    """


def cause_of(error: Exception) -> str:
    """A library's error message, in lower case, to end a sentence with."""
    return str(getattr(error, "strerror", None) or error).lower()
