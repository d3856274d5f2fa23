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
@click.option("--mqtt", metavar="URL", help="Be the hub of every station on this broker.")
@click.option("--log", "named_log", type=FILE, metavar="FILE", help="The log, such as the hub's.")
@click.option("--ca-file", type=FILE, metavar="FILE", help="The authority of an mqtts:// broker.")
@click.option(
    "--host", default=DEFAULT_HOST, help=f"Any address but loopback needs ${TOKEN_VARIABLE}."
)
@click.option("--port", default=DEFAULT_PORT, show_default=True, help="0 takes any free port.")
@click.option("--name", "names", multiple=True, help="A further host name to answer to.")
@click.option(
    "--map", "map_path", type=FILE, metavar="FILE", help="GeoJSON or a picture of the site."
)
@click.option(
    "--map-bounds", type=float, nargs=4, metavar="S W N E", help="The picture's edges, in degrees."
)
def command(
    log: Path | None,
    mqtt: str | None,
    named_log: Path | None,
    ca_file: Path | None,
    host: str,
    port: int,
    names: tuple[str, ...],
    map_path: Path | None,
    map_bounds: tuple[float, ...] | None,
) -> None:
    """Show a log in a browser, or with --mqtt all the stations of a site.

    LOG is the station's default one unless given. A station may be writing to it. A hub writes a
    log of its own, by default one named after the broker.
    """
    if log and (mqtt or named_log):
        raise InputError("give one log; a hub's is named with --log")
    address = PageAddress(host, port, names=names)
    from ..web.routes import page_routes
    from ..web.server import PageServer

    site_map = (map_path or "", map_bounds or ())
    with ExitStack() as stack:
        if mqtt:
            from ..alerts.address import TlsFiles, broker_address
            from ..hub.hub import Hub

            broker = broker_address(mqtt)
            log = named_log or default_log_path().with_stem(f"hub-{broker.host}-{broker.port}")
            hub = stack.enter_context(closing(Hub(mqtt, log, TlsFiles(ca_file))))
            routes = page_routes(hub, log, *site_map, retire=hub.retire)
            hub.start()
        else:
            from ..web.feed import LogFeed

            log = log or named_log or default_log_path()
            # Held open, so that SQLite need not rebuild its side files for each request.
            stack.enter_context(closing(open_log(log, create=False)))
            routes = page_routes(LogFeed(log), log, *site_map, audio_model="")
        server = stack.enter_context(closing(PageServer(routes, address)))
        stopped = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopped.set())
        server.start()
        click.echo(f"Serving on {server.url} until Ctrl-C.")
        if mqtt:
            click.echo(f"Logging to {log}")
        stopped.wait()
