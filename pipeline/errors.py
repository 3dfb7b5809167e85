"""The one error that is the user's to mend."""


class UserError(Exception):
    """Bad usage, input or surroundings. The message says what to change; the exit status is 2."""
