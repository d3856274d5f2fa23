"""The one exception family."""


class DrodetectError(Exception):
    """A failure whose message is fit to show a user as it is."""


class InputError(DrodetectError):
    """A file, model or setting was refused. The message is one line: the input, then the cause."""


class BlockError(DrodetectError):
    """A block failed while its flowgraph ran."""
