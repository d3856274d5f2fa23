"""The blocks written in C++."""

from ..drodetect_python import averaged_psd

__all__ = ["averaged_psd"]
