"""The blocks written in C++."""

from ..drodetect_python import averaged_psd, link_finder

__all__ = ["averaged_psd", "link_finder"]
