"""Records as GNU Radio messages: PDUs whose bytes are the record's JSON."""

import json
from dataclasses import dataclass
from typing import Any

import pmt

from ..records import Record, from_json, to_json

# PMT never frees a symbol, so text that varies must travel as bytes.
_NO_METADATA = pmt.make_dict()


@dataclass(frozen=True)
class ChainState:
    """A chain's first and last message, by which fusion knows whom to wait for."""

    sensor: str
    running: bool


def to_message(record: Record | ChainState) -> Any:
    """A PDU for a message port."""
    fields = (
        {"type": "chain", **vars(record)} if isinstance(record, ChainState) else to_json(record)
    )
    payload = json.dumps(fields, allow_nan=False).encode()
    return pmt.cons(_NO_METADATA, pmt.init_u8vector(len(payload), list(payload)))


def from_message(message: Any) -> Record | ChainState:
    """The Window, Event, Health or ChainState in a PDU."""
    fields = json.loads(bytes(pmt.u8vector_elements(pmt.cdr(message))))
    if fields["type"] == "chain":
        return ChainState(fields["sensor"], fields["running"])
    return from_json(fields)
