"""The Bot API's and Slack's documented limits and errors, and a webhook's receiver, served on loopback."""

import asyncio
import json
import math
import re
import time
from collections import defaultdict
from contextlib import contextmanager
from itertools import count

from aiohttp import web

from tests.support.serving import in_a_thread

TOKEN = "4242:stand-in_TOKEN"
SECRET = "whsec_c3RhbmQtaW4gc2lnbmluZyBrZXkgZm9yIHRlc3Rz"
SLACK_SECRET = "standInPath"
BOT = {"id": 4242, "is_bot": True}


class Refusal(Exception):
    def __init__(self, code, description, **parameters):
        self.body = {"ok": False, "error_code": code, "description": description}
        self.body |= {"parameters": parameters} if parameters else {}


def units(text):
    return len(text.encode("utf-16-le")) // 2


def is_a_text_object(text):
    option = {"plain_text": "emoji", "mrkdwn": "verbatim"}[text["type"]]
    has_a_bare_ampersand = re.search("&(?!amp;|lt;|gt;)", text["text"])
    return 1 <= units(text["text"]) <= 3000 and text.keys() <= {"type", "text", option} and not has_a_bare_ampersand


class StandIn:
    """`users` have started the bot. `failures` has the Refusals that a method gives first, and `refused` all given."""

    def __init__(self, users, chat_seconds=1.0):
        self.users, self.blocked, self.chat_seconds = set(users), set(), chat_seconds
        self.chats, self.updates, self.answered, self.expired = defaultdict(list), [], [], set()
        self.failures, self.refused = defaultdict(list), []
        self.hooks, self.refused_hooks, self.hook_status = [], [], lambda event: 204
        self.channel, self.slack_failures = [], []
        self.ids, self.poll_seconds, self.polls = count(1000), math.inf, 0
        self._free_at, self.url = defaultdict(float), None

    def texts(self, user):
        return [message["text"] for message in self.chats[user]]

    def press(self, user, message, label):
        (data,) = [b["callback_data"] for b in message["reply_markup"]["inline_keyboard"][0] if b["text"] == label]
        return self.press_data(user, data, message)

    def press_data(self, user, data, message=None):
        query = {"id": f"query-{time.monotonic_ns()}", "from": {"id": user, "is_bot": False}, "data": data}
        self._update(callback_query=query | ({"message": message} if message else {}))
        return query["id"]

    def write(self, user, text, reply_to=None):
        message = {"message_id": 1, "from": {"id": user, "is_bot": False}, "chat": {"id": user}, "text": text}
        self._update(message=message | ({"reply_to_message": reply_to} if reply_to else {}))

    def _update(self, **content):
        self._loop.call_soon_threadsafe(lambda: self.updates.append({"update_id": next(self.ids), **content}))

    async def getMe(self):
        return BOT

    async def sendMessage(self, chat_id, text, **options):
        if chat_id in self.blocked:
            raise Refusal(403, "Forbidden: bot was blocked by the user")
        if chat_id not in self.users:
            raise Refusal(400, "Bad Request: chat not found")
        if not text.strip() or units(text) > 4096:
            raise Refusal(400, f"Bad Request: message {'is too long' if text.strip() else 'text is empty'}")
        if any(entity["offset"] + entity["length"] > units(text) for entity in options.get("entities", [])):
            raise Refusal(400, "Bad Request: entity ends after the end of the text")
        rows = options.get("reply_markup", {}).get("inline_keyboard", [])
        if any(not 1 <= len(button["callback_data"].encode()) <= 64 for row in rows for button in row):
            raise Refusal(400, "Bad Request: BUTTON_DATA_INVALID")
        if (wait := math.ceil(self._free_at[chat_id] - time.monotonic())) > 0:
            raise Refusal(429, f"Too Many Requests: retry after {wait}", retry_after=wait)
        self._free_at[chat_id] = time.monotonic() + self.chat_seconds
        message = {"message_id": len(self.chats[chat_id]) + 1, "from": BOT, "chat": {"id": chat_id}, "text": text}
        self.chats[chat_id].append(message | options)
        return message

    def throttle(self, chat_id, seconds):
        self._free_at[chat_id] = time.monotonic() + seconds

    async def answerCallbackQuery(self, callback_query_id):
        if callback_query_id in self.expired:
            raise Refusal(400, "Bad Request: query is too old and response timeout expired or query ID is invalid")
        self.answered.append(callback_query_id)
        return True

    async def getUpdates(self, offset=0, timeout=0, allowed_updates=()):  # noqa: ASYNC109 - the API's own name.
        self.polls += 1
        mine, until = self.polls, time.monotonic() + min(timeout, self.poll_seconds)
        while True:
            if self.polls != mine:
                raise Refusal(409, "Conflict: terminated by other getUpdates request")
            self.updates = [update for update in self.updates if update["update_id"] >= offset]
            if self.updates or time.monotonic() >= until:
                return self.updates[:100]
            await asyncio.sleep(0.02)

    async def _bot(self, request):
        method = request.match_info["method"]
        try:
            if request.match_info["token"] != TOKEN:
                raise Refusal(401, "Unauthorized")
            if self.failures[method]:
                raise self.failures[method].pop(0)
            return web.json_response({"ok": True, "result": await getattr(self, method)(**await request.json())})
        except Refusal as refusal:
            self.refused.append(refusal.body["error_code"])
            return web.json_response(refusal.body, status=refusal.body["error_code"])

    async def _hook(self, request):
        body = await request.read()
        hook = {"headers": dict(request.headers), "body": body, "event": json.loads(body)}
        status = self.hook_status(hook["event"])
        (self.hooks if status < 300 else self.refused_hooks).append(hook)
        return web.Response(status=status, headers={"Retry-After": "7"} if status == 429 else {})

    async def _slack(self, request):
        message = await request.json()
        texts = [block["text"] for block in message.get("blocks", []) if block["type"] == "section"]
        if self.slack_failures:
            status, body = self.slack_failures.pop(0)
        elif time.monotonic() < self._free_at["slack"]:
            status, body = 429, "rate_limited"
        elif not (message.get("text") or texts):
            status, body = 400, "no_text"
        elif len(texts) > 50 or not all(map(is_a_text_object, texts)):
            status, body = 400, "invalid_blocks"
        else:
            self._free_at["slack"] = time.monotonic() + self.chat_seconds
            self.channel.append(message)
            return web.Response(text="ok")
        self.refused.append(status)
        return web.Response(status=status, text=body, headers={"Retry-After": "1"} if status == 429 else {})

    @property
    def environment(self):
        return {
            "TURNGATE_TELEGRAM_API_URL": self.url,
            "TURNGATE_TELEGRAM_TOKEN": TOKEN,
            "TURNGATE_WEBHOOK_URL": f"{self.url}/hook",
            "TURNGATE_SLACK_WEBHOOK_URL": f"{self.url}/services/{SLACK_SECRET}",
            "TURNGATE_WEBHOOK_SECRET": SECRET,
            "TURNGATE_CONSOLE_URL": "https://console.example",
        }

    @contextmanager
    def served(self):
        app = web.Application()
        app.add_routes([web.post("/bot{token}/{method}", self._bot), web.post("/hook", self._hook)])
        app.add_routes([web.post(f"/services/{SLACK_SECRET}", self._slack)])
        with in_a_thread(app) as (self.url, self._loop):
            yield self
