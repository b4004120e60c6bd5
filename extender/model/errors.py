"""Faults that a user can mend. They are shown as a message, never as a traceback."""


class MusterError(Exception):
    """Muster cannot go on, and the text says why."""


class InputError(MusterError, ValueError):
    """A file, annotation or request cannot be read."""
