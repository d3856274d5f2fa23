"""Alerts for TAK."""

from pathlib import Path

from ..alerts.address import TlsFiles
from ..alerts.cot import DEFAULT_RADIUS_M, CotSender
from ..store.run import Run
from .alert_output import AlertOutput, alert_log


class cot_output(AlertOutput):
    """Sends the alarms and health at `in` as Cursor-on-Target. `run` must give a position.

    `log` holds silences and undelivered alerts: a file, empty for the default one, or None.
    """

    def __init__(
        self,
        url: str,
        run: Run,
        log: str | Path | None = "",
        *,
        radius_m: float = DEFAULT_RADIUS_M,
        tls: TlsFiles | None = None,
    ) -> None:
        log_path = alert_log(log, run)
        sender = CotSender(url, run=run, radius_m=radius_m, tls=tls, log_path=log_path)
        super().__init__("cot_output", sender, run, log_path)
