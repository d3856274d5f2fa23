"""drodetect serve"""

import signal
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import click

from ..errors import InputError
from ..store.log_file import default_log_path, open_log
from ..web.page_address import DEFAULT_HOST, DEFAULT_PORT, TOKEN_VARIABLE, PageAddress
from .options import FILE


@click.command("serve")
@click.argument("log", type=FILE, required=False)
@click.option("--mqtt", metavar="URL", help="Show every station on this broker, instead of a log.")
@click.option("--ca-file", type=FILE, metavar="FILE", help="The authority of an mqtts:// broker.")
@click.option(
    "--host", default=DEFAULT_HOST, help=f"Any address but loopback needs ${TOKEN_VARIABLE}."
)
@click.option("--port", default=DEFAULT_PORT, show_default=True, help="0 takes any free port.")
@click.option("--name", "names", multiple=True, help="A further host name to answer to.")
def command(
    log: Path | None,
    mqtt: str | None,
    ca_file: Path | None,
    host: str,
    port: int,
    names: tuple[str, ...],
) -> None:
    """Show a log in a browser, or with --mqtt all the stations of a site.

    LOG is the station's default one unless given. A station may be writing to it.
    """
    if log and mqtt:
        raise InputError("give a log or --mqtt, not both")
    address = PageAddress(host, port, names=names)
    from ..web.server import PageServer

    with ExitStack() as stack:
        if mqtt:
            from ..alerts.address import TlsFiles
            from ..hub.hub import Hub

            hub = stack.enter_context(closing(Hub(mqtt, TlsFiles(ca_file))))
            hub.start()
            routes = hub.routes()
        else:
            from ..web.feed import LogFeed
            from ..web.station_routes import station_routes

            log = log or default_log_path()
            # Held open, so that SQLite need not rebuild its side files for each request.
            stack.enter_context(closing(open_log(log, create=False)))
            routes = station_routes(LogFeed(log), log)
        server = stack.enter_context(closing(PageServer(routes, address)))
        stopped = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopped.set())
        server.start()
        click.echo(f"Serving on {server.url} until Ctrl-C.")
        stopped.wait()
