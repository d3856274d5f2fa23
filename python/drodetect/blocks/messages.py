"""Records as GNU Radio messages: PDUs whose bytes are the record's JSON.

The PDU's dictionary repeats the plain fields, for stock blocks to read.
"""

from typing import Any

import pmt

from ..records import ChainState, Record, decode, encode, to_json

# PMT never frees a symbol, and strangers choose some of the text. So past a limit, new text is
# only in the bytes.
_MOST_SYMBOLS = 10_000
_symbols: dict[str, Any] = {}
_CONVERTERS = {bool: pmt.from_bool, int: pmt.from_long, float: pmt.from_double}


def to_message(record: Record | ChainState) -> Any:
    """A PDU for a message port."""
    metadata = pmt.make_dict()
    for name, value in reversed(to_json(record).items()):
        if (item := _plain(value)) is not None:
            metadata = pmt.dict_add(metadata, pmt.intern(name), item)
    payload = encode(record)
    return pmt.cons(metadata, pmt.init_u8vector(len(payload), list(payload)))


def from_message(message: Any) -> Record | ChainState:
    """The record in a PDU."""
    record: Record | ChainState = decode(bytes(pmt.u8vector_elements(pmt.cdr(message))))
    return record


def _plain(value: object) -> Any:
    if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        value = ",".join(value)
    if not isinstance(value, str):
        return _CONVERTERS[type(value)](value) if type(value) in _CONVERTERS else None
    if value not in _symbols and len(_symbols) < _MOST_SYMBOLS:
        _symbols[value] = pmt.intern(value)
    return _symbols.get(value)
