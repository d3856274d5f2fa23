"""Adds to a flowgraph the log, evidence, alerts and page that a station's settings ask for."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..blocks.alerts import command_output, cot_output, mqtt_output, webhook_output
from ..blocks.event_log import event_log
from ..decision.quietened import site_model_path
from ..sensors import SENSORS
from ..store.evidence import IqCollector, SoundCollector
from ..store.evidence_store import EvidenceStore
from ..store.log import Log
from ..store.run import Run
from .flowgraph import DetectorFlowgraph
from .settings import Settings


def add_outputs(
    flowgraph: DetectorFlowgraph, settings: Settings, run: Run, log: Log, stack: ExitStack
) -> str | None:
    """Returns the page's URL, if there is a page. Leaving `stack` closes what was opened."""
    flowgraph.add_log(event_log(log, run))
    limits, log_path = settings.evidence, log.given_path
    # The store also ages out what was kept earlier, so it runs even if nothing more is kept.
    store = EvidenceStore(
        Path(limits.folder or log_path.with_name(f"{log_path.stem}-evidence")),
        log,
        run,
        flowgraph.announce,
        keep_audio=limits.audio,
        max_age_days=limits.max_age_days,
        max_bytes=limits.max_mb * 1e6,
    )
    stack.callback(store.close)
    if limits.enabled:
        _collect_evidence(flowgraph, store)
    receivers: list[tuple[Any, Any]] = [
        (mqtt_output, settings.mqtt),
        (cot_output, settings.cot),
        *((webhook_output, section) for section in settings.webhook),
        *((command_output, section) for section in settings.command),
    ]
    alerts = [
        kind(run=run, log=log.path, **given.arguments()) for kind, given in receivers if given
    ]
    for block in alerts:
        flowgraph.add_output(block)
    model = None
    for sensor, chain in flowgraph.chains.items():
        if SENSORS[sensor].samples == "sound":
            model = chain.follow(site_model_path(log_path))
    if settings.page is None:
        return None
    from ..blocks.live_page import live_page

    outboxes = [block.outbox for block in alerts]
    page = live_page(
        run, log.path, **settings.page.arguments(), outboxes=outboxes, audio_model=model
    )
    flowgraph.add_output(page)
    for sensor, given in flowgraph.inputs.items():
        if SENSORS[sensor].samples:
            shown = page.spectrogram(sensor, given.sample_rate_hz, given.source.item)
            flowgraph.connect(given.source, shown)
    return str(page.url)


def _collect_evidence(flowgraph: DetectorFlowgraph, store: EvidenceStore) -> None:
    store.check()
    for sensor, given in flowgraph.inputs.items():
        collector: SoundCollector | IqCollector
        if SENSORS[sensor].samples == "sound":
            collector = SoundCollector(store, sensor, given.sample_rate_hz, given.channel)
        elif SENSORS[sensor].samples == "iq":
            collector = IqCollector(store, sensor, given.sample_rate_hz)
        else:
            continue
        given.tap(flowgraph, collector.take)
        flowgraph.add_receiver(collector.handle)
