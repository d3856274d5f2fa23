"""What the two chains share."""

from typing import Any

from gnuradio import gr


class Chain(gr.hier_block2):
    """Samples in, messages out."""

    def __init__(self, name: str, samples: gr.io_signature) -> None:
        super().__init__(name, samples, gr.io_signature(0, 0, 0))
        self._exposed: list[tuple[Any, str]] = []

    def expose(self, block: Any, port: str) -> None:
        """Make an inner block's message port the chain's own."""
        self.message_port_register_hier_out(port)
        self.msg_connect(block, port, self, port)
        self._exposed.append((block, port))

    def release(self) -> None:
        """Call after the last run, in a program that builds many flowgraphs.

        A hier block with a message port refers to itself, so its buffers would never be freed.
        """
        while self._exposed:
            block, port = self._exposed.pop()
            self.msg_disconnect(block, port, self, port)
        self.disconnect_all()
