"""A browser without JavaScript, and consoles to point it at."""

import asyncio
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from html.parser import HTMLParser
from http.cookiejar import CookieJar
from itertools import count
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from aiohttp import web

from schemas.outputs import Review
from turngate.reviews.console import server
from turngate.reviews.queue import Item, ReviewQueue

TOKENS = {name: f"the-test-token-of-{name}-0123456789" for name in ("front-desk", "finance", "acme-desk")}
ENVIRONMENT = {f"TOKEN_{number}": token for number, token in enumerate(TOKENS.values())}
REVIEWERS = {name: {"token_env": variable} for name, variable in zip(TOKENS, ENVIRONMENT, strict=True)}
REVIEWERS["acme-desk"]["tenants"] = ["acme"]
HOSTILE = '</p></textarea><script>window.hacked = 1</script><img src=x onerror="window.hacked = 1">'


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.status, self.headers, self.url = response.status, response.headers, response.url
        self.html = response.read().decode()
        self.path = "/" + self.url.split("/", 3)[3]
        self.hidden, self.links, self.tags, self._words = {}, [], [], []
        self.feed(self.html)
        self.text = " ".join("".join(self._words).split())
        self.rows = re.findall(r'<li><a href="/reviews/(\w+)', self.html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append(tag)
        if attributes.get("type") == "hidden":
            self.hidden[attributes["name"]] = attributes.get("value", "")
        elif tag == "a":
            self.links.append(attributes["href"])

    def handle_data(self, data):
        self._words.append(data)

    def link(self, start):
        return next(link for link in self.links if link.startswith(start))


class Visitor:
    def __init__(self, url, headers=None):
        self.url, self.cookies, self._headers = url, CookieJar(), headers or {}
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(self.cookies))

    def open(self, path="/", form=None, headers=None):
        body = None if form is None else urlencode(form).encode()
        try:
            response = self._opener.open(
                Request(self.url + path, body, {**self._headers, **(headers or {})}), timeout=60
            )
        except HTTPError as error:
            response = error
        with response:
            return Page(response)

    def submit(self, page, headers=None, **fields):
        return self.open(page.path, {**page.hidden, **fields}, headers)

    def decide(self, handle, decision, **fields):
        return self.submit(self.open(f"/reviews/{handle}"), decision=decision, **fields)

    def sign_in(self, name):
        assert self.submit(self.open("/sign-in"), token=TOKENS[name]).path == "/"
        return self


@contextmanager
def serving(app, tls=None):
    """On loopback, in a thread. Yields the URL and the thread's loop."""
    runner, loop = web.AppRunner(app, access_log=None, shutdown_timeout=0.1), asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    asyncio.run_coroutine_threadsafe(runner.setup(), loop).result()
    asyncio.run_coroutine_threadsafe(web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start(), loop).result()
    try:
        yield f"http{'s' * bool(tls)}://127.0.0.1:{runner.addresses[0][1]}", loop
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class StandIn:
    """A console on a queue with no pipeline behind it: every decision wins, unless `answer` is replaced."""

    def __init__(self):
        self.queue, self.decisions, self._numbers = ReviewQueue(self._publish), [], count(1)
        self.url = self._loop = None

    @contextmanager
    def served(self, sign_in):
        with serving(server.application(self.queue, sign_in)) as (self.url, self._loop):
            yield self

    def add(self, minutes_ago=0, **fields):
        at = datetime.now(UTC) - timedelta(minutes=minutes_ago)
        turn = f"m{next(self._numbers)}"
        about = {"tenant": "default", "contact": "customer-1", "conversation": "default", "turn": turn}
        why = {"kind": "reply", "reason": "APPROVAL_REQUIRED", "detail": "It is yellow.", "urgency": "queue"}
        advice = {"recommendation": "Read it.", "if_unanswered": "Nothing is sent.", "shown": {"text": "Hello."}}
        return self._apply(Review(**{**about, **why, **advice, **fields}, review=f"{turn}/1", at=at, opened_at=at))

    def change(self, handle, **fields):
        self._apply(self.queue.find(handle).review.model_copy(update=fields))

    def answer(self, decision):
        status = "rejected" if decision.decision == "reject" else "approved"
        return {"status": status, "reviewer": decision.reviewer, "decision_reason": decision.reason}

    def _apply(self, review):
        async def apply():
            self.queue.apply(review.encode())

        asyncio.run_coroutine_threadsafe(apply(), self._loop).result()
        return Item.of(review.encode()).handle

    async def _publish(self, decision):
        self.decisions.append(decision)
        review = next(item.review for item in self.queue.open.values() if item.review.review == decision.review)
        self.queue.apply(review.model_copy(update={"decision_id": decision.id, **self.answer(decision)}).encode())


@dataclass
class Running:
    process: subprocess.Popen
    log: object

    def wait_for(self, pattern):
        deadline = time.monotonic() + 60
        while not (found := re.search(pattern, self.log.read_text())):
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.05)
        return found[0]

    @property
    def url(self):
        return self.wait_for(r"http://127\.0\.0\.1:\d+(?=/)")


@contextmanager
def running(log, *arguments, environment=None):
    """A `turngate` command that serves a console. It ends by SIGKILL."""
    with log.open("w") as output:
        command = [sys.executable, "-m", "turngate", *arguments, "--port", "0"]
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    try:
        yield Running(process, log)
    finally:
        process.kill()
        process.wait()


def console_of(cluster, name="console", **settings):
    environment = {**cluster.environment, **ENVIRONMENT, **settings}
    return running(cluster.folder / f"{name}.log", "console", "--policy", cluster.policy, environment=environment)


def terminate_again_and_again(process):
    """Returns the exit status."""
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        process.terminate()
        time.sleep(0.002)
    return process.returncode
