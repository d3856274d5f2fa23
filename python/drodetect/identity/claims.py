"""What one broadcast says, before it is joined with its sender's others."""

from typing import Any, Literal, NamedTuple

Claims = dict[str, Any]
"""Fields of a Sighting. None means "unknown now"; a field that is absent was not spoken of."""
_PRINTABLE = bytes(byte if 32 <= byte < 127 else 255 for byte in range(256))


class Frame(NamedTuple):
    """An 802.11 frame or a Bluetooth advertising PDU, without its checksum, which was not bad."""

    link: Literal["wifi", "bluetooth", "bluetooth-long-range"]
    data: bytes
    time_s: float
    frequency_hz: float | None = None
    strength_db: float | None = None
    """In dBm from a packet's header, and in dBFS from IQ."""

    @classmethod
    def from_demodulator(
        cls, data: bytes, bluetooth: bool, time_s: float, frequency_hz: float, strength_dbfs: float
    ) -> "Frame":
        """From the fields that the C++ gives."""
        tuning = round(frequency_hz, -3) or None
        return cls(
            "bluetooth" if bluetooth else "wifi", data, time_s, tuning, round(strength_dbfs, 1)
        )


def text(field: bytes) -> str | None:
    """Up to the first NUL. A stranger wrote it, so only printable ASCII passes unreplaced."""
    return (
        field.partition(b"\0")[0].translate(_PRINTABLE).decode("ascii", "replace").strip() or None
    )


def position(latitude_deg: float, longitude_deg: float, prefix: str = "") -> Claims:
    """Zeros, and places that are not on Earth, stand for unknown."""
    known = (
        (latitude_deg or longitude_deg) and abs(latitude_deg) <= 90 and abs(longitude_deg) <= 180
    )
    return {
        f"{prefix}latitude_deg": round(latitude_deg, 7) if known else None,
        f"{prefix}longitude_deg": round(longitude_deg, 7) if known else None,
    }
