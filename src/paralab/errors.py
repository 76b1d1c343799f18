"""The one exception that users are meant to see."""


class ParalabError(Exception):
    """A problem that the user can mend. The message names the cause and the cure."""
