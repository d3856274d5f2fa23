"""Alerts by HTTP."""

from pathlib import Path

from ..alerts.address import TlsFiles
from ..alerts.webhook import WebhookSender
from ..store.run import Run
from .alert_output import AlertOutput, alert_log


class webhook_output(AlertOutput):
    """Posts the alarms and health at `in` to a URL, as "json" or as one line of "text".

    `log` holds silences and undelivered alerts: a file, empty for the default one, or None.
    """

    def __init__(
        self,
        url: str,
        run: Run | None = None,
        log: str | Path | None = "",
        *,
        body: str = "json",
        token: str | None = None,
        tls: TlsFiles | None = None,
    ) -> None:
        run = run or Run()
        log_path = alert_log(log, run)
        sender = WebhookSender(url, body=body, token=token, tls=tls, log_path=log_path)
        super().__init__("webhook_output", sender, run, log_path)
