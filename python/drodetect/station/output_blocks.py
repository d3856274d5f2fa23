"""Adds the page and the alerts that a station's settings ask for to its flowgraph."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..blocks.alert_output import AlertOutput
from ..store.run import Run
from .flowgraph import DetectorFlowgraph
from .output_settings import OutputSettings, reveal


@dataclass(frozen=True)
class AudioTap:
    source: Any
    sample_rate_hz: float
    channels: int


@dataclass(frozen=True)
class IqTap:
    source: Any
    sample_rate_hz: float
    sample_format: str


def add_outputs(
    flowgraph: DetectorFlowgraph,
    settings: OutputSettings,
    run: Run,
    log_path: Path,
    *,
    audio: AudioTap | None = None,
    iq: IqTap | None = None,
) -> str | None:
    """Call after `add_log`. Returns the page's URL, if there is a page."""
    alerts = _alert_blocks(settings, run, log_path)
    for block in alerts:
        flowgraph.add_output(block)
    if settings.page is None:
        return None
    from ..blocks.live_page import live_page

    page = live_page(
        run,
        log_path,
        audio_rate=audio.sample_rate_hz if audio else 0.0,
        channels=audio.channels if audio else 1,
        iq_rate=iq.sample_rate_hz if iq else 0.0,
        sample_format=iq.sample_format if iq else "cf32",
        host=settings.page.host,
        port=settings.page.port,
        token=reveal(settings.page.token),
        names=settings.page.names,
        outboxes=[block.outbox for block in alerts],
    )
    flowgraph.add_output(page)
    for index, tap in enumerate(tap for tap in (audio, iq) if tap):
        flowgraph.connect(tap.source, (page, index))
    return str(page.url)


def _alert_blocks(settings: OutputSettings, run: Run, log_path: Path) -> list[AlertOutput]:
    blocks: list[AlertOutput] = []
    if mqtt := settings.mqtt:
        from ..blocks.mqtt_output import mqtt_output

        blocks.append(
            mqtt_output(
                mqtt.url.get_secret_value(),
                run,
                log_path,
                username=mqtt.username,
                password=reveal(mqtt.password),
                tls=mqtt.tls,
                home_assistant=mqtt.home_assistant,
            )
        )
    if cot := settings.cot:
        from ..blocks.cot_output import cot_output

        url = cot.url.get_secret_value()
        blocks.append(cot_output(url, run, log_path, radius_m=cot.radius_m, tls=cot.tls))
    for hook in settings.webhook:
        from ..blocks.webhook_output import webhook_output

        url, token = hook.url.get_secret_value(), reveal(hook.token)
        blocks.append(webhook_output(url, run, log_path, body=hook.body, token=token, tls=hook.tls))
    return blocks
