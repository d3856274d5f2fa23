"""The blocks written in C++."""

from ..drodetect_python import averaged_psd, frame_finder, link_finder

__all__ = ["averaged_psd", "frame_finder", "link_finder"]
