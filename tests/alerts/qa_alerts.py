"""When alerts go out, seen through a webhook, and the webhook itself."""

import base64
import time
from contextlib import closing

import pytest
from gnuradio.drodetect.alerts import backlog
from gnuradio.drodetect.alerts.address import TlsFiles
from gnuradio.drodetect.alerts.webhook import WebhookSender
from gnuradio.drodetect.decision import status as watch
from gnuradio.drodetect.errors import DrodetectError, InputError
from gnuradio.drodetect.place import Place
from gnuradio.drodetect.records import Health
from gnuradio.drodetect.store.log_file import station_log
from gnuradio.drodetect.store.log_reader import LogReader
from gnuradio.drodetect.store.run import Run
from support_devices import wait_for
from support_outputs import (
    WebReceiver,
    alarm,
    announcing,
    make_certificate,
    server_context,
    web_receiver,  # noqa: F401
    window,
)

# ruff: noqa: F811


@pytest.fixture
def log_path(tmp_path):
    return station_log(tmp_path / "log")


def visits(count):
    return [alarm(n + 1, 10.0 * n, end_s) for n in range(count) for end_s in (None, 10.0 * n + 5)]


def test_an_alarm_its_end_and_a_sensors_failure_go_out(web_receiver):
    run = Run(station="Süd gate", start_utc=1e9, place=Place(heading_deg=90))
    with announcing(run, WebhookSender(web_receiver.url)) as announcer:
        for record in (
            Health("rf", "ok"),
            alarm(azimuth_deg=45.0),
            Health("rf", "degraded", "clipping"),
            Health("rf", "down", "unplugged", 3.0),
            alarm(end_s=9.0),
            Health("rf", "ok"),
        ):
            announcer.push(record)
        wait_for(lambda: len(web_receiver.posts) == 4)
    assert [alert["text"] for alert in web_receiver.alerts] == [
        "Süd gate: drone detected by microphone, bearing 045°",
        "Süd gate: radio is down (unplugged)",
        "Süd gate: drone gone after 8 s",
        "Süd gate: radio is back",
    ]
    assert web_receiver.alerts[0]["time"] == "2001-09-09T01:46:42.000Z"
    assert len({post.headers["Idempotency-Key"] for post in web_receiver.posts}) == 4


def test_a_sensor_that_stops_scoring_without_a_word_is_down(web_receiver, monkeypatch):
    monkeypatch.setattr(watch, "SILENT_FOR_S", 0.1)
    with announcing(Run(), WebhookSender(web_receiver.url)) as announcer:
        announcer.push(Health("audio", "ok"))
        wait_for(lambda: web_receiver.kinds == ["sensor_down"])
        announcer.push(window(1.0))
        wait_for(lambda: web_receiver.kinds[:2] == ["sensor_down", "sensor_up"])


def test_a_hung_receiver_holds_up_nothing(web_receiver):
    web_receiver.awake.clear()
    sender = WebhookSender(web_receiver.url)
    with announcing(Run(), sender) as announcer:
        for record in visits(20):
            announcer.push(record)
        assert (sender.waiting, web_receiver.posts) == (40, [])
        web_receiver.awake.set()
        wait_for(lambda: not sender.waiting)
    assert web_receiver.kinds[-40:] == ["alarm", "alarm_end"] * 20


@pytest.mark.parametrize("status", [302, 401, 503])
def test_what_a_failing_receiver_missed_comes_in_order_even_after_a_restart(
    web_receiver, log_path, status
):
    web_receiver.status, run = status, Run()
    with announcing(run, WebhookSender(web_receiver.url, log_path=log_path)) as announcer:
        for record in visits(3):
            announcer.push(record)
        wait_for(lambda: web_receiver.attempts)
    web_receiver.status = 200
    sender = WebhookSender(web_receiver.url, log_path=log_path)
    sender.start()
    sender.finish()
    expected = [f"{run.id}-{n}-{part}" for n in (1, 2, 3) for part in ("alarm", "end")]
    assert [alert["id"] for alert in web_receiver.alerts] == expected
    with closing(WebhookSender(web_receiver.url, log_path=log_path)) as again:
        assert again.waiting == 0


def test_an_unacceptable_alert_blocks_nothing_but_is_an_error(web_receiver):
    web_receiver.status, sender = 422, WebhookSender(web_receiver.url)
    with announcing(Run(), sender) as announcer:
        announcer.push(alarm())
        wait_for(lambda: sender.lost)
        web_receiver.status = 200
        announcer.push(alarm(end_s=5.0))
        with pytest.raises(DrodetectError, match="1 alerts were not delivered"):
            sender.finish()
    assert web_receiver.kinds == ["alarm_end"]


def test_a_full_backlog_keeps_the_newest(monkeypatch):
    monkeypatch.setattr(backlog, "MAX_ALERTS", 3)
    waiting = backlog.Backlog("receiver", None)
    for number in range(5):
        waiting.append({"id": number})
    assert (len(waiting), waiting.dropped, waiting.first()) == (3, 2, {"id": 2})


def test_silence_holds_back_alerts_until_it_ends(web_receiver, log_path, drodetect_cli):
    sender = WebhookSender(web_receiver.url, log_path=log_path)
    with announcing(Run(), sender) as announcer:
        announcer.push(alarm(1))
        assert "Silenced until" in drodetect_cli("silence", "30m", "--log", log_path).stdout
        for record in (alarm(1, end_s=5.0), alarm(2), alarm(2, end_s=9.0), alarm(3)):
            announcer.push(record)
        announcer.push(Health("rf", "down", "unplugged"))
        wait_for(lambda: not sender.waiting)
        assert web_receiver.kinds == ["alarm", "alarm_end"]
        with LogReader(log_path) as log:
            assert log.current_silence()["end_utc"] == pytest.approx(time.time() + 1800, abs=60)
            log.silence(0.2)
        wait_for(lambda: len(web_receiver.posts) == 4)
    assert web_receiver.kinds[2:] == ["alarm", "sensor_down"]
    assert web_receiver.alerts[2]["id"].endswith("-3-alarm")


@pytest.mark.parametrize("duration", ["soon", "30", "25h"])
def test_a_silence_needs_a_sensible_length(log_path, drodetect_cli, duration):
    drodetect_cli("silence", duration, "--log", log_path, status=2)


def test_text_over_tls_with_a_token(tmp_path, web_receiver):
    certificate, key = make_certificate(tmp_path)
    with closing(WebReceiver(server_context(certificate, key))) as secure:
        untrusting = WebhookSender(secure.url)
        with announcing(Run(), untrusting) as announcer:
            announcer.push(alarm())
            assert "CERTIFICATE_VERIFY_FAILED" in wait_for(lambda: untrusting.problem)
        sender = WebhookSender(
            f"{secure.url}/é?a=1", body="text", token="t", tls=TlsFiles(certificate)
        )
        with announcing(Run(replay=True), sender) as announcer:
            announcer.push(alarm())
            sender.finish()
    (post,) = secure.posts
    assert post.body == "[replay] station: drone detected by microphone"
    assert (post.path, post.headers["Authorization"]) == ("/%C3%A9?a=1", "Bearer t")


def test_secrets_reach_the_receiver_and_nothing_else(web_receiver, log_path, caplog):
    web_receiver.status = 500
    url = web_receiver.url.replace("//", "//me:hush%40@") + "/hush?key=hush"
    sender = WebhookSender(url, log_path=log_path)
    with announcing(Run(), sender) as announcer:
        announcer.push(alarm())
        wait_for(lambda: caplog.text)
    assert base64.b64decode(web_receiver.attempts[0].headers["Authorization"][6:]) == b"me:hush@"
    stored = b"".join(file.read_bytes() for file in log_path.parent.iterdir())
    assert b"drone detected" in stored and b"hush" not in stored
    assert "HTTP status 500" in caplog.text and "hush" not in caplog.text + sender.name


@pytest.mark.parametrize("url", ["", "hush", "file:///hush", "http://me:hush", "http://[hush/"])
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match="must look like http://") as refusal:
        WebhookSender(url)
    assert "hush" not in str(refusal.value)


def test_a_silence_counts_though_the_log_could_not_be_made_at_the_start(web_receiver, tmp_path):
    (blocker := tmp_path / "disk").touch()
    path = station_log(blocker / "log")
    with announcing(Run(), WebhookSender(web_receiver.url, log_path=path)) as announcer:
        announcer.push(alarm(1))
        blocker.unlink()
        with LogReader(station_log(path)) as log:
            log.silence(600)
            announcer.push(alarm(1, end_s=5.0), alarm(2), alarm(2, end_s=9.0))
            log.silence(0)
        announcer.push(alarm(3))
        wait_for(lambda: len(web_receiver.posts) == 3)
    assert [alert["event"]["number"] for alert in web_receiver.alerts] == [1, 1, 3]
