"""The blocks that send alerts.

In each, `log` holds silences and undelivered alerts: a file, empty for the default one, or None.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..alerts.command import CommandRunner
from ..alerts.cot import CotSender
from ..alerts.mqtt import MqttPublisher
from ..alerts.outbox import Outbox
from ..alerts.outputs import Outputs
from ..alerts.webhook import WebhookSender
from ..store.log_file import station_log
from ..store.run import Run
from .event_log import OutputBlock

LogName = str | Path | None


class AlertOutput(OutputBlock):
    """Announces the records at `in`. A replay that could not deliver everything is a fault."""

    def __init__(self, sender: Callable[..., Outbox], run: Run, log: LogName) -> None:
        log_path = None if log is None or run.replay else station_log(log)
        self.outbox = sender(log_path=log_path)
        super().__init__(Outputs(outbox=self.outbox), run)


class mqtt_output(AlertOutput):
    """Publishes alerts and status under drodetect/<station>/.

    Keywords are `username`, `password`, `tls`, `home_assistant` and `share_sound`.
    """

    def __init__(self, url: str, run: Run | None = None, log: LogName = "", **options: Any) -> None:
        run = run or Run()
        super().__init__(partial(MqttPublisher, url, run=run, **options), run, log)


class cot_output(AlertOutput):
    """Sends alerts to TAK as Cursor-on-Target. `run` must give a position.

    Keywords are `radius_m` and `tls`.
    """

    def __init__(self, url: str, run: Run, log: LogName = "", **options: Any) -> None:
        super().__init__(partial(CotSender, url, run=run, **options), run, log)


class webhook_output(AlertOutput):
    """Posts alerts to a URL. Keywords are `body`, `token` and `tls`."""

    def __init__(self, url: str, run: Run | None = None, log: LogName = "", **options: Any) -> None:
        super().__init__(partial(WebhookSender, url, **options), run or Run(), log)


class command_output(AlertOutput):
    """Runs a program, given with its arguments as a list, with an alert on its standard input.

    Keywords are `on`, the kinds of alert to run it for, and `timeout_s`.
    """

    def __init__(
        self, command: Sequence[str], run: Run | None = None, log: LogName = "", **options: Any
    ) -> None:
        run = run or Run()
        super().__init__(partial(CommandRunner, command, run=run, **options), run, log)
