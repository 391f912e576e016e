"""The one exception that the programs show without a traceback."""


class UserError(Exception):
    """Something that the user can mend. The message is one line that names the cause."""
