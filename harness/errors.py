"""The one error that users are meant to see."""


class InputError(ValueError):
    """Bad input or usage. The message names the cause and the fix; the CLI exits 2 with it."""
