"""A webhook's manners towards a service that is failing, and the services known by their URLs."""

import json
import time
from contextlib import closing
from email.message import Message
from itertools import pairwise
from types import SimpleNamespace

import pytest
from gnuradio.drodetect.alerts import outbox, webhook
from gnuradio.drodetect.alerts.address import webhook_address
from gnuradio.drodetect.alerts.messages import event_alert
from gnuradio.drodetect.alerts.webhook import WebhookSender
from gnuradio.drodetect.store.run import Run
from support_devices import wait_for
from support_outputs import alarm, web_receiver  # noqa: F401

# ruff: noqa: F811


def started(url, **options):
    sender = WebhookSender(url, **options)
    sender.start()
    return closing(sender)


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_holds_against_a_new_alarm_and_a_restart(web_receiver, status):
    web_receiver.status, web_receiver.retry_after = status, "2.5"
    with started(web_receiver.url) as sender:
        sender.put(event_alert(Run(), alarm(1)))
        wait_for(lambda: sender.problem)
        web_receiver.status = 200
        sender.put(event_alert(Run(), alarm(2)))
        sender.close()
        sender.start()
        wait_for(lambda: len(web_receiver.posts) == 2)
    refused, first, _ = web_receiver.attempts
    assert first.arrived_s - refused.arrived_s >= 2.5


@pytest.mark.parametrize(
    ("retry_after", "wait_s"),
    [
        ("120", 120),
        ("Fri, 01 May 2026 12:01:30 GMT", 90),
        ("99999999", 86_400),
        ("soon", 0),
        ("1.2.3", 0),
    ],
)
def test_retry_after_is_seconds_or_a_date_by_the_servers_clock(retry_after, wait_s):
    headers = Message()
    headers["Date"], headers["Retry-After"] = "Fri, 01 May 2026 12:00:00 GMT", retry_after
    assert webhook._asked_wait_s(headers) == wait_s


def test_errors_are_retried_ever_more_rarely_until_a_new_alarm(web_receiver, monkeypatch):
    clock = SimpleNamespace(now_s=0.0)
    monkeypatch.setattr(outbox, "time", SimpleNamespace(monotonic=lambda: clock.now_s))
    web_receiver.status, times_s = 403, []
    with started(web_receiver.url) as sender:
        sender.put(event_alert(Run(), alarm()))
        while len(times_s) < 12:  # The clock jumps to each moment that the sender waits for.
            wait_for(lambda: clock.now_s < sender._paused_until_s < 1e6)
            times_s.append(clock.now_s)
            assert len(web_receiver.attempts) == len(times_s)
            if len(times_s) < 12:
                clock.now_s = sender._paused_until_s
                sender.put(event_alert(Run(), alarm(end_s=5.0)))
        pauses_s = [later - earlier for earlier, later in pairwise(times_s)]
        assert pauses_s == [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]
        web_receiver.status = 200
        sender.put(event_alert(Run(), alarm(end_s=5.0)))
        time.sleep(0.2)
        assert web_receiver.posts == []
        sender.put(event_alert(Run(), alarm(2)))
        wait_for(lambda: not sender.waiting)


@pytest.mark.parametrize(
    ("url", "body"),
    [
        ("https://ntfy.sh/my-drones", "ntfy"),
        ("https://ntfy.example/my-drones", "ntfy"),
        ("https://discord.com/api/webhooks/1234/a-B_c", "discord"),
        ("https://discordapp.com/api/v10/webhooks/1234/abc?thread_id=5", "discord"),
        ("https://discord.com/api/webhooks/1234/abc/slack", "slack"),
        ("https://hooks.slack.com/services/T01/B02/abc", "slack"),
        ("https://notify.example/drones", "json"),
        ("http://home.example:8123/api/webhook/1234", "json"),
    ],
)
def test_a_service_is_known_by_its_url(url, body):
    assert webhook.service_at(webhook_address(url)) == body


def test_each_service_gets_the_sentence_as_plain_text(web_receiver):
    alert = event_alert(Run(station="<!channel> @everyone [a](b) *"), alarm())
    for path, body in (
        ("/api/webhooks/1/a", "auto"),
        ("/services/T1/B2/a", "auto"),
        ("/a", "ntfy"),
    ):
        with started(web_receiver.url + path, body=body) as sender:
            sender.put(alert)
            wait_for(lambda sender=sender: not sender.waiting)
    discord, slack, ntfy = web_receiver.posts
    told = ": drone detected by microphone"
    assert json.loads(discord.body)["content"] == rf"\<!channel\> @everyone \[a\](b) \*{told}"
    assert json.loads(discord.body)["allowed_mentions"] == {"parse": []}
    assert json.loads(slack.body)["text"] == f"&lt;!channel&gt; @everyone [a](b) *{told}"
    assert json.loads(slack.body)["mrkdwn"] is False
    assert (ntfy.body, ntfy.headers["Priority"]) == (alert["text"], "urgent")
