"""The failures that are the user's to mend."""


class UserError(Exception):
    """Shown as one message, with exit status 2. The text names the cause and the mend."""
