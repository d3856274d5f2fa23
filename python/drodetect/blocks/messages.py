"""Records as GNU Radio messages: PDUs whose bytes are the record's JSON."""

from typing import Any

import pmt

from ..records import ChainState, Record, decode, encode

# PMT never frees a symbol, so text that varies must travel as bytes.
_NO_METADATA = pmt.make_dict()


def to_message(record: Record | ChainState) -> Any:
    """A PDU for a message port."""
    payload = encode(record)
    return pmt.cons(_NO_METADATA, pmt.init_u8vector(len(payload), list(payload)))


def from_message(message: Any) -> Record | ChainState:
    """The record in a PDU."""
    record: Record | ChainState = decode(bytes(pmt.u8vector_elements(pmt.cdr(message))))
    return record
