"""The one exception that reaches users."""


class UserError(ValueError):
    """A mistake the user can mend, told in one sentence that names the file, line or key.

    The command line prints it without a traceback and exits with status 2.
    """


def cause_of(error: Exception) -> str:
    """A library's complaint, as the end of a sentence."""
    return str(getattr(error, "strerror", None) or error).lower()
