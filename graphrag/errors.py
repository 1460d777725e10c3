"""The one exception that users are meant to see."""


class InputError(Exception):
    """Something that the user can put right. The message gives the file, the place and the remedy.

    The command and the stages print it without a traceback and exit with status 2.
    """
