"""Records as GNU Radio messages: PDUs whose bytes are the record's JSON.

The PDU's dictionary repeats the plain fields, for stock blocks to read.
"""

from functools import cache
from typing import Any

import msgspec
import pmt

from ..records import ChainState, Record, decode, to_json

# PMT never frees a symbol, and strangers choose some of the text. So past a limit, new text is
# only in the bytes.
_MOST_SYMBOLS = 10_000
_symbols: dict[str, Any] = {}
_key = cache(pmt.intern)


def to_message(record: Record | ChainState) -> Any:
    """A PDU for a message port."""
    fields, metadata = to_json(record), pmt.PMT_NIL
    for name, value in reversed(fields.items()):
        if (convert := _CONVERTERS.get(type(value))) and (item := convert(value)) is not None:
            metadata = pmt.acons(_key(name), item, metadata)
    payload = msgspec.json.encode(fields)
    return pmt.cons(metadata, pmt.init_u8vector(len(payload), list(payload)))


def from_message(message: Any) -> Record | ChainState:
    """The record in a PDU."""
    record: Record | ChainState = decode(bytes(pmt.u8vector_elements(pmt.cdr(message))))
    return record


def _symbol(text: str) -> Any:
    if text not in _symbols and len(_symbols) < _MOST_SYMBOLS:
        _symbols[text] = pmt.intern(text)
    return _symbols.get(text)


def _names(items: list[Any]) -> Any:
    return _symbol(",".join(items)) if items and isinstance(items[0], str) else None


_CONVERTERS = {
    bool: pmt.from_bool,
    int: pmt.from_long,
    float: pmt.from_double,
    str: _symbol,
    list: _names,
}
