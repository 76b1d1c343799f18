"""The exceptions that users are meant to see."""


class ParalabError(Exception):
    """A problem that the user can mend. The message names the cause and the cure."""


class Terminated(BaseException):
    """SIGTERM. Like KeyboardInterrupt, it passes every `except Exception`."""
