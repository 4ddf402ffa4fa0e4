"""Reviewers' presses and reasons, from Telegram's updates to decisions."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import structlog
from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_exponential

from schemas.base import Json
from turngate.reviews.notifier import messages, metrics
from turngate.reviews.notifier.announcer import Undelivered, back_off
from turngate.reviews.notifier.telegram import Bot, Chat
from turngate.reviews.queue import ReviewQueue

log = structlog.get_logger()

POLL_SECONDS = 30
NOT_YOURS = "That review is no longer open, or is not yours to decide. Nothing changed."
CHANGED = "That review has changed since this message, so nothing was approved. Here it is as it stands."
HINT = "Nothing changed. Decide with a review's buttons, and give a reason as a text reply to my question."


class Presses:
    def __init__(self, bot: Bot, chats: list[Chat], queue: ReviewQueue) -> None:
        self._bot, self._queue, self._chats = bot, queue, {chat.id: chat for chat in chats}
        self._answers = asyncio.TaskGroup()

    async def run(self) -> None:
        """Telegram forgets updates once a higher offset is asked for, so ask only after deciding on them."""
        confirm: Json = {}
        failures = 0
        async with self._answers:
            while True:
                try:
                    updates = await self._bot.call(
                        "getUpdates", timeout=POLL_SECONDS, allowed_updates=["callback_query", "message"], **confirm
                    )
                except Undelivered as error:
                    failures += 1
                    log.warning("presses not read", why=str(error), failures=failures)
                    await back_off(failures, error)
                    continue
                async with asyncio.TaskGroup() as batch:
                    for update in updates:
                        batch.create_task(self._take(update))
                # An offset is not kept once used: after a quiet week, Telegram's ids start again anywhere.
                failures, confirm = 0, {"offset": updates[-1]["update_id"] + 1} if updates else {}

    async def _take(self, update: Json) -> None:
        press, message = update.get("callback_query"), update.get("message", {})
        user = (press or message).get("from", {}).get("id")
        if press:
            self._answer(self._bot.call, "answerCallbackQuery", callback_query_id=press["id"])
        if not (chat := self._chats.get(user)):
            log.warning("not a reviewer", telegram_id=user)
        elif press:
            decision, _, about = press.get("data", "").partition(":")
            await self._decide(chat, about, decision, None, press.get("message", {}))
        elif message["chat"]["id"] == user:
            asked, reason = message.get("reply_to_message", {}), message.get("text", "").strip()
            reference = asked.get("from", {}).get("is_bot") and messages.prompted_for(asked.get("text", ""))
            if reference and reason and not reason.startswith("/"):
                await self._decide(chat, reference, "reject", reason, message)
            else:
                self._say(chat, [HINT], message)

    async def _decide(self, chat: Chat, about: str, decision: str, reason: str | None, cause: Json) -> None:
        reference, _, version = about.partition(":")
        item = self._queue.find(reference.partition("-")[0])
        known = item and messages.reference(item) == reference and decision in ("approve", "reject")
        if not item or not known or not chat.wants(item):
            log.warning("press ignored", reviewer=chat.reviewer_name)
            metrics.PRESSES.labels("ignored").inc()
            self._say(chat, [NOT_YOURS], cause)
        elif (item.status, decision) == ("open", "approve") and version != messages.version(item):
            metrics.PRESSES.labels("changed").inc()
            self._say(chat, [CHANGED], cause)
            self._answer(chat.send_review, item)
        elif (item.kind, item.status, decision) == ("workflow", "open", "reject") and not reason:
            self._say(chat, messages.reason_prompt(item), cause, reply_markup={"force_reply": True})
        else:
            outcome = await self._queue.decide(item, chat.reviewer_name, decision, reason=reason)
            log.info("decided", handle=item.handle, reviewer=chat.reviewer_name, result=outcome.result)
            metrics.PRESSES.labels(outcome.result).inc()
            self._say(chat, [" ".join(outcome.sentence.split())], cause)

    def _say(self, chat: Chat, blocks: list[str], cause: Json, **options: Any) -> None:
        if "message_id" in cause:
            options["reply_parameters"] = {"message_id": cause["message_id"], "allow_sending_without_reply": True}
        self._answer(chat.send, blocks, **options)

    def _answer(self, send: Callable[..., Awaitable[object]], *arguments: Any, **options: Any) -> None:
        """In the background, so that a slow chat holds up nobody's press."""

        async def attempt() -> None:
            outage = retry_if_exception(lambda error: isinstance(error, Undelivered) and (error.status or 500) >= 500)
            retrying = AsyncRetrying(retry=outage, wait=wait_exponential(), stop=stop_after_attempt(6), reraise=True)
            try:
                await retrying(send, *arguments, **options)
            except Undelivered as error:
                log.warning("press not answered", why=str(error))

        self._answers.create_task(attempt())
