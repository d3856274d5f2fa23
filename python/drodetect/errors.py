"""The one exception family."""


class DrodetectError(Exception):
    """A failure whose message is fit to show a user as it is."""

    exit_status = 1


class InputError(DrodetectError):
    """A file, model or setting was refused. The message is one line: the input, then the cause."""

    exit_status = 2


class BlockError(DrodetectError):
    """A block failed while its flowgraph ran."""
