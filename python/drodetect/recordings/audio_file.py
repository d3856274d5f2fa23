"""Sound files, read through libsndfile."""

import io
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from ..audio.channels import main_channel
from ..chunk import Chunk, to_floats
from ..errors import InputError
from ..files import require_content
from .wav_layout import HIGHEST_AUDIO_RATE_HZ, read_wav_layout

AUDIO_SUFFIXES = {".wav", ".wave", ".rf64", ".w64", ".flac", ".ogg", ".oga", ".opus", ".mp3"}
AUDIO_SUFFIXES |= {".aif", ".aiff", ".aifc", ".au", ".caf"}
NEEDS_CONVERSION_SUFFIXES = {".m4a", ".mp4", ".aac", ".mov", ".3gp", ".amr", ".wma", ".webm"}
LOWEST_RATE_HZ = 4000
MOST_CHANNELS = 64
LONGEST_DAYS = 31
_CHUNK_VALUES = 1 << 18
_UNKNOWN_LENGTH = 2**63 - 1


class AudioFile:
    """An AudioStream over a file, in constant memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        require_content(path)
        self._wav = read_wav_layout(path)
        if self._wav and self._wav.holds_iq:
            raise InputError(f"{path}: holds a radio's IQ samples, not sound")
        if self._wav:
            check_sound(path, self._wav.sample_rate_hz, self._wav.channels)
        with self._open() as sound:
            self.sample_rate_hz: float = sound.samplerate
            self.channels: int = sound.channels
            self._frames: int = sound.frames
            # An MP3's length is only an estimate.
            self._length_is_exact = sound.format != "MP3"
        check_sound(path, self.sample_rate_hz, self.channels)
        self.duration_s = self._frames / self.sample_rate_hz
        if self._frames == _UNKNOWN_LENGTH:
            raise InputError(f"{path}: its length was never written; {_conversion_advice(path)}")
        if self._frames == 0:
            raise InputError(f"{path}: holds no samples")
        if self.duration_s > LONGEST_DAYS * 86400:
            raise InputError(f"{path}: claims to last longer than the limit of {LONGEST_DAYS} days")

    def chunks(self) -> Iterator[Chunk]:
        frames_read = 0
        with self._open() as sound:
            while len(frames := _read_frames(sound)):
                frames_read += len(frames)
                yield Chunk(frames)
        read_s = frames_read / self.sample_rate_hz
        if self._length_is_exact and read_s < self.duration_s - 1:
            raise InputError(
                f"{self.path}: damaged; it ends after {read_s:.1f} of {self.duration_s:.1f} s"
            )

    @contextmanager
    def _open(self) -> Iterator[soundfile.SoundFile]:
        try:
            with soundfile.SoundFile(os.fsencode(self.path)) as sound:
                if not (self._wav and self._wav.unfinished and "ADPCM" not in sound.subtype):
                    yield sound
                    return
                layout = sound.samplerate, sound.channels, sound.subtype, "LITTLE", "RAW"
                with (
                    _FileTail(self.path, self._wav.data_offset) as samples,
                    soundfile.SoundFile(samples, "r", *layout) as whole,
                ):
                    yield whole
        except soundfile.LibsndfileError as error:
            if self.path.suffix.lower() in NEEDS_CONVERSION_SUFFIXES:
                cause = f"this format cannot be read; {_conversion_advice(self.path)}"
            else:
                cause = f"not a sound file, or a damaged one ({error.error_string.rstrip('.')})"
            raise InputError(f"{self.path}: {cause}") from error


def check_sound(name: object, rate_hz: float, channels: int) -> None:
    if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_AUDIO_RATE_HZ:
        raise InputError(
            f"{name}: claims a sample rate of {rate_hz:.0f} Hz; "
            f"sound may have {LOWEST_RATE_HZ} to {HIGHEST_AUDIO_RATE_HZ} Hz"
        )
    if not 1 <= channels <= MOST_CHANNELS:
        raise InputError(f"{name}: has {channels} channels; the limit is {MOST_CHANNELS}")


class _FileTail(io.FileIO):
    """A file without its first bytes."""

    def __init__(self, path: Path, offset: int) -> None:
        super().__init__(path)
        self._offset = offset
        self.seek(0)

    def seek(self, position: int, whence: int = os.SEEK_SET) -> int:
        shift = self._offset if whence == os.SEEK_SET else 0
        return super().seek(position + shift, whence) - self._offset

    def tell(self) -> int:
        return super().tell() - self._offset


def _read_frames(sound: soundfile.SoundFile) -> NDArray[np.float32]:
    # The same values as libsndfile's own conversion of 16 bits, several times sooner.
    dtype = "int16" if sound.subtype == "PCM_16" else "float32"
    return to_floats(sound.read(_CHUNK_VALUES // sound.channels, dtype, True))


def _conversion_advice(path: Path) -> str:
    command = shlex.join(["ffmpeg", "-i", str(path), str(path.with_suffix(".wav"))])
    return f"convert it with: {command}"


def open_audio(path: str | Path) -> AudioFile:
    """Open a sound file, or refuse it with the cause."""
    return AudioFile(Path(path))


def read_mono(path: str | Path, sample_rate_hz: float) -> NDArray[np.float32]:
    """A whole file's main channel, in memory."""
    audio = open_audio(path)
    frames = np.concatenate([chunk.samples for chunk in audio.chunks()])
    mono = frames[:, main_channel(frames, audio.sample_rate_hz)]
    rates_hz = audio.sample_rate_hz, sample_rate_hz
    return mono if rates_hz[0] == rates_hz[1] else soxr.resample(mono, *rates_hz)
