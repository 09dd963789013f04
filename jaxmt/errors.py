"""The one exception that reaches users."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """A mistake that the user can fix, described in one sentence that names the file, line or key.

    The command line prints it without a traceback and exits with status 2.
    """


def nearest(word: str, known: Iterable[str]) -> str:
    """The end of a sentence that suggests what a misspelt word was meant to be."""
    known = list(known)
    same_ending = [key for key in known if key.split(".")[-1] == word.split(".")[-1]]
    return f"did you mean {difflib.get_close_matches(word, same_ending or known, 1, 0)[0]!r}?"


def cause_of(error: Exception) -> str:
    """A library's error message, in lower case, to end a sentence with."""
    return str(getattr(error, "strerror", None) or error).lower()
