"""Tells reviewers about urgent reviews, through Telegram, Slack and a signed webhook.

`feed` reads the review topic, and offers each review that opens or escalates to one `announcer` for each destination:
the `webhook`, `slack`, and every reviewer's `telegram` chat. `schedule` says what goes alone and what is summarised,
and `messages` how it reads; neither does I/O. `presses` turns what reviewers answer into decisions.
"""

from turngate.reviews.notifier.service import serve

__all__ = ["serve"]
