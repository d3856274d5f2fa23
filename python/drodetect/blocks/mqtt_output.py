"""Alerts by MQTT."""

from pathlib import Path

from ..alerts.address import TlsFiles
from ..alerts.mqtt import MqttPublisher
from ..store.run import Run
from .alert_output import AlertOutput, alert_log


class mqtt_output(AlertOutput):
    """Publishes the alarms and health at `in` under drodetect/<station>/.

    `log` holds silences and undelivered alerts: a file, empty for the default one, or None.
    """

    def __init__(
        self,
        url: str,
        run: Run | None = None,
        log: str | Path | None = "",
        *,
        username: str | None = None,
        password: str | None = None,
        tls: TlsFiles | None = None,
        home_assistant: bool = True,
    ) -> None:
        run = run or Run()
        log_path = alert_log(log, run)
        publisher = MqttPublisher(
            url,
            run=run,
            username=username,
            password=password,
            tls=tls,
            home_assistant=home_assistant,
            log_path=log_path,
        )
        super().__init__("mqtt_output", publisher, run, log_path)
