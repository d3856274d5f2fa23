"""The inference block of the audio chain."""

from ..chunk import Chunk
from ..decision.audio_scorer import AudioScorer
from .base import ChunkSink
from .tags import audio_item


class AudioClassifier(ChunkSink):
    """Adapts an AudioScorer to the scheduler."""

    def __init__(self, scorer: AudioScorer, channels: int) -> None:
        super().__init__("audio_classifier", audio_item(channels), port="scores", sensor="audio")
        self._scorer = scorer

    def take(self, chunk: Chunk) -> None:
        self.publish(self._scorer.push(chunk))

    def finish(self) -> None:
        self.publish(self._scorer.finish())
        self.publish(self._scorer.classifier.health())
