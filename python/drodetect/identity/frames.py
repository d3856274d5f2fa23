"""Finds a drone's broadcast in a Wi-Fi frame or a Bluetooth advertisement."""

from collections.abc import Callable, Iterator

from . import makers
from .claims import Claims, Frame, text
from .dji_record import read_record
from .remote_id import read_french_beacon, read_messages

BEACON, PROBE_RESPONSE, ACTION = 0x80, 0x50, 0xD0
VENDOR_ELEMENT = 221
REMOTE_ID_ELEMENT = bytes.fromhex("FA0BBC0D")
NAN_ACTION = bytes.fromhex("0409506F9A13")
NAN_SERVICE = bytes.fromhex("8869199D9209")
"""The start of the SHA-256 of "org.opendroneid.remoteid"."""
BLUETOOTH_SERVICE = bytes.fromhex("16FAFF0D")
_PROTECTED, _HAS_HT_CONTROL = 0x40, 0x80
_EXTENDED_PDU = 7
_PDUS_WITH_DATA = (0, 2, 4, 6)


def _after_counter(data: bytes) -> Claims:
    return read_messages(data[1:])


_VENDOR_ELEMENTS: dict[bytes, tuple[str, Callable[[bytes], Claims]]] = {
    REMOTE_ID_ELEMENT: ("remote-id", _after_counter),
    bytes.fromhex("903AE60D"): ("remote-id", _after_counter),  # Under Parrot's own prefix.
    bytes.fromhex("6A5C3501"): ("remote-id", read_french_beacon),
    bytes.fromhex("263712586213"): ("dji-droneid", read_record),
}
MARKERS = (*_VENDOR_ELEMENTS, NAN_SERVICE, BLUETOOTH_SERVICE, *makers.WIFI_PREFIXES)
"""Every frame that says anything here contains one of these. The demodulators drop all others."""


def read_frame(frame: Frame) -> Claims:
    """With `protocol`, `transport` and `sender`. Empty for a frame that is no drone's."""
    if not any(map(frame.data.__contains__, MARKERS)):
        return {}
    if frame.link == "wifi":
        return _read_wifi(frame.data)
    address, data = _split_advertisement(frame.data)
    claims: Claims = {}
    while len(data) > 1 and 0 < data[0] < len(data):
        structure, data = data[1 : 1 + data[0]], data[1 + data[0] :]
        if structure.startswith(BLUETOOTH_SERVICE):
            claims |= _after_counter(structure[len(BLUETOOTH_SERVICE) :])
    return _sent(claims, "remote-id", frame.link, address[::-1])


def _sent(claims: Claims, protocol: str, transport: str, address: bytes) -> Claims:
    sender = address.hex(":").upper() or None
    return claims and claims | {"protocol": protocol, "transport": transport, "sender": sender}


def _split_advertisement(pdu: bytes) -> tuple[bytes, bytes]:
    """The advertiser's address, if it is given, and the data."""
    kind, payload = pdu[0] & 15 if pdu else None, pdu[2:]
    if kind in _PDUS_WITH_DATA:
        return payload[:6], payload[6:]
    if kind != _EXTENDED_PDU or len(payload) < 2:
        return b"", b""
    header_size = payload[0] & 63
    has_address = header_size > 6 and payload[1] & 1
    return payload[2:8] if has_address else b"", payload[1 + header_size :]


def _read_wifi(data: bytes) -> Claims:
    if len(data) < 24 or data[1] & _PROTECTED:
        return {}
    address, body = data[10:16], data[28 if data[1] & _HAS_HT_CONTROL else 24 :]
    if data[0] == ACTION and body.startswith(NAN_ACTION):
        return _sent(_read_nan(body[len(NAN_ACTION) :]), "remote-id", "wifi-nan", address)
    if data[0] not in (BEACON, PROBE_RESPONSE):
        return {}
    name, protocol = None, "wifi"
    claims: Claims = {}
    for kind, element in _elements(body[12:], length_size=1):
        if kind == 0 and name is None:
            name = text(element[:32]) or ""
        elif kind == VENDOR_ELEMENT:
            for start, (its_protocol, read) in _VENDOR_ELEMENTS.items():
                if element.startswith(start) and (said := read(element[len(start) :])):
                    claims, protocol = claims | said, its_protocol
    network = makers.by_network(address, name or "")
    if network and not claims:
        claims = {"description": name}
    return _sent(network | claims, protocol, "wifi-beacon", address)


def _read_nan(attributes: bytes) -> Claims:
    claims: Claims = {}
    for kind, attribute in _elements(attributes, length_size=2):
        if kind == 3 and attribute.startswith(NAN_SERVICE) and len(attribute) > 9:
            control, rest = attribute[8], attribute[9:]
            # A binding bitmap, a matching filter and a response filter may come first.
            rest = rest[2:] if control & 0x40 else rest
            for flag in (0x04, 0x08):
                rest = rest[1 + rest[0] :] if control & flag and rest else rest
            if control & 0x10:
                claims |= _after_counter(rest[1:])
    return claims


def _elements(data: bytes, length_size: int) -> Iterator[tuple[int, bytes]]:
    """Kinds and bodies, up to the first that is cut short."""
    start = 0
    while (body := start + 1 + length_size) <= len(data):
        end = body + int.from_bytes(data[start + 1 : body], "little")
        if end > len(data):
            return
        yield data[start], data[body:end]
        start = end
