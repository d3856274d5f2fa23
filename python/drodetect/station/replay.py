"""Runs a recording through the detector."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..blocks.audio_file_source import audio_file_source
from ..blocks.faults import run
from ..blocks.iq_file_source import iq_file_source
from ..errors import DrodetectError, InputError
from ..recordings.recording import Recording
from ..records import Health, Record, Window
from .flowgraph import DetectorFlowgraph, DetectorOptions, Input


def replay(
    recording: Recording, options: DetectorOptions, receiver: Callable[[Record], object]
) -> None:
    """Give `receiver` each record as it is decided. Any error names the recording."""
    scored: set[str] = set()

    def receive(record: Record) -> None:
        if isinstance(record, Window):
            scored.add(record.sensor)
        receiver(record)

    try:
        flowgraph = replay_flowgraph(recording, options)
        flowgraph.add_receiver(receive)
        try:
            run(flowgraph)
        finally:
            flowgraph.release()
        if not scored:
            raise InputError(f"too short to score ({recording.duration_s:.3g} s)")
    except DrodetectError as error:
        if str(Path(recording.name)) in str(error):
            raise
        raise type(error)(f"{recording.name}: {error}") from error
    for sensor in flowgraph.inputs.keys() - scored:
        receiver(Health(sensor, "down", "too short to score", recording.duration_s))


def replay_flowgraph(recording: Recording, options: DetectorOptions) -> DetectorFlowgraph:
    """The recording's sources and chains, with no outputs yet."""
    if options.array_m is None:
        options = replace(options, array_m=recording.notes.array)
    inputs = {}
    if audio := recording.audio:
        source = audio_file_source(audio)
        inputs["audio"] = options.audio(source, audio.sample_rate_hz, audio.channels)
    if iq := recording.iq:
        tunings_hz = [capture.center_hz for capture in getattr(iq, "captures", ())]
        inputs["rf"] = options.rf(
            iq_file_source(iq), iq.sample_rate_hz, iq.sample_format, tunings_hz
        )
    if surveys := recording.surveys:
        from ..blocks.survey_replay import SurveyReplay

        inputs["rf"] = Input(SurveyReplay(surveys, options.rf_model, options.rf_site), None)
    if recording.packets:
        from ..blocks.packet_sources import packet_file_source

        inputs["packets"] = Input(packet_file_source(recording.packets), None)
    return DetectorFlowgraph(inputs, options.fusion_rule, live=False)
