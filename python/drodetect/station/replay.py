"""Runs a recording through the detector."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from ..chunk import AudioStream, Chunk
from ..decision.audio_scorer import AudioScorer
from ..decision.fusion import Fusion, FusionRule
from ..decision.model import load_model
from ..errors import DrodetectError, InputError
from ..recordings.geometry import ArrayChoice, array_of, read_array
from ..recordings.recording import Recording, origin_of
from ..records import ChainState, Health, Record, Window

Receiver = Callable[[Record], object]


@dataclass(frozen=True)
class DetectorOptions:
    """An empty path means the default."""

    audio_model: str | Path = ""
    channel: int | None = None
    array_m: ArrayChoice = None
    rf_model: str | Path = ""
    rf_site: str | Path = ""
    fusion_rule: FusionRule | None = None
    false_alarms_a_day: float = 0

    @classmethod
    def read(
        cls, array: str | Path | None = None, fusion: str | Path | None = None, **options: Any
    ) -> Self:
        """From the options of `detect`, where None is the default."""
        options = {name: value for name, value in options.items() if value is not None}
        if options.get("channel", 0) < 0:  # As the blocks spell it.
            del options["channel"]
        if array:
            options["array_m"] = read_array(array)
        if fusion:
            options["fusion_rule"] = FusionRule.load(fusion)
        return cls(**options)

    def check(self) -> None:
        """Refuse an unusable model now, rather than once for every recording."""
        if self.audio_model or self.false_alarms_a_day:
            model = load_model(self.audio_model or "default", sensor="audio")
            model.threshold_for(self.false_alarms_a_day)
        if self.rf_model:
            load_model(self.rf_model, sensor="rf")
        if self.rf_site:
            from ..rf.site import load_site

            load_site(self.rf_site)


def replay(recording: Recording, options: DetectorOptions, receiver: Receiver) -> None:
    """Give `receiver` each record as it is decided. Any error names the recording."""
    scored: set[str] = set()

    def receive(record: Record) -> None:
        if isinstance(record, Window):
            scored.add(record.sensor)
        receiver(record)

    if options.array_m is None:
        options = replace(options, array_m=recording.notes.array)
    is_sound_alone = not (recording.iq or recording.surveys or recording.packets)
    try:
        if recording.audio and is_sound_alone:
            sensors = _score_sound(recording.audio, options, receive)
        else:
            sensors = _run_flowgraph(recording, options, receive)
        if not scored:
            raise InputError(f"too short to score ({recording.duration_s:.3g} s)")
    except DrodetectError as error:
        if str(Path(recording.name)) in str(error):
            raise
        raise type(error)(f"{recording.name}: {error}") from error
    for sensor in sensors - scored:
        receiver(Health(sensor, "down", "too short to score", recording.duration_s))


def _score_sound(audio: AudioStream, options: DetectorOptions, receiver: Receiver) -> set[str]:
    """The audio chain's own stages. A flowgraph would take longer to start than a clip to score."""
    scorer = AudioScorer(
        load_model(options.audio_model or "default", sensor="audio"),
        audio.sample_rate_hz,
        audio.channels,
        channel=options.channel,
        array=array_of(options.array_m),
        false_alarms_a_day=options.false_alarms_a_day,
    )
    fusion = Fusion(options.fusion_rule)

    def fuse(records: Iterable[Record | ChainState]) -> None:
        for record in records:
            for decided in fusion.push(record):
                receiver(decided)

    fuse([ChainState("audio", True)])
    fuse(scorer.score(_read_ahead(audio)))
    fuse([*scorer.classifier.health(), ChainState("audio", False)])
    for decided in fusion.finish():
        receiver(decided)
    return {"audio"}


def _read_ahead(audio: AudioStream) -> Iterator[Chunk]:
    """Another core decodes the next chunk while this one is scored."""
    chunks, origin = audio.chunks(), origin_of(audio)
    with ThreadPoolExecutor(1) as reader:
        ahead = reader.submit(next, chunks, None)
        while chunk := ahead.result():
            ahead = reader.submit(next, chunks, None)
            yield replace(chunk, origin=chunk.origin or origin)


def _run_flowgraph(recording: Recording, options: DetectorOptions, receiver: Receiver) -> set[str]:
    """Returns the recording's sensors. Each one's blocks are loaded only if it is there."""
    from ..blocks.audio_file_source import audio_file_source
    from ..blocks.faults import run
    from ..blocks.iq_file_source import iq_file_source
    from .flowgraph import DetectorFlowgraph, Input

    inputs, rf_files = {}, (options.rf_model, options.rf_site)
    if audio := recording.audio:
        inputs["audio"] = Input.of_sound(
            audio_file_source(audio),
            audio.sample_rate_hz,
            options.audio_model,
            options.channel,
            array_of(options.array_m),
            options.false_alarms_a_day,
        )
    if iq := recording.iq:
        tunings_hz = [capture.center_hz for capture in getattr(iq, "captures", ())]
        inputs["rf"] = Input.of_iq(iq_file_source(iq), iq.sample_rate_hz, tunings_hz, *rf_files)
    if recording.surveys:
        from ..blocks.record_source import RecordSource
        from ..recordings.scoring import stored_records

        records = stored_records(recording.surveys, *rf_files)
        inputs["rf"] = Input(RecordSource("survey_replay", "rf", records), None)
    if recording.packets:
        from ..blocks.packet_sources import packet_file_source

        inputs["packets"] = Input(packet_file_source(recording.packets), None)
    flowgraph = DetectorFlowgraph(inputs, options.fusion_rule, live=False)
    flowgraph.add_receiver(receiver)
    try:
        run(flowgraph)
    finally:
        flowgraph.release()
    return set(inputs)
