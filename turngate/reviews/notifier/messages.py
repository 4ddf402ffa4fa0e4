"""What a notification says, and how Telegram's is split into parts.

Whatever a customer, the model or a tool may have written is `Quoted`. Each of its lines starts with a bar, so it can't
pass for a heading, and it lies in a `pre` entity, inside which Telegram makes no links, mentions or commands.
"""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

from schemas.base import Json
from schemas.outputs import Review
from turngate.reviews import reasons
from turngate.reviews.queue import Item

MESSAGE_UNITS = 4096
BAR = "│ "
SUMMARY_ROWS = 20
SPELLING_MARKS = "\t\u200c\u200d\u200e\u200f"
REASON_PROMPT = "Why do you reject it? Reply to this message with your reason.\nReference: "
WANTS = {
    "reply": "The agent wants to send this",
    "action": "The agent wants to run this",
    "turn": "The agent wants to start on this",
    "outcome": "The agent ran this, and needs to know what came of it",
}


class Quoted(str):
    pass


def reference(item: Item) -> str:
    """The handle and the opening time, since a handle repeats if the platform reuses an old event id."""
    return f"{item.handle}-{int(item.opened_at.timestamp())}"


def version(item: Item) -> str:
    """Of what can change while a review is open, and bear on approving it. Empty while none of that has."""
    r = item.review
    # A permanent gate shows no messages, so only its time tells of new ones.
    since = item.at.timestamp() if r.stale and r.kind == "workflow" else _since(r)
    changing = json.dumps([r.blocked_by, r.shown.get("text"), since])
    return hashlib.sha256(changing.encode()).hexdigest()[:12] if r.stale or r.blocked_by else ""


def review(item: Item, link: str | None, owner: str = "you") -> list[str]:
    r, shown = item.review, item.review.shown
    why = "\n".join(map(reasons.why, reasons.findings(r)))
    if r.kind == "workflow":
        blocks = [f"Waiting on {owner}", *_section("Question", shown.get("question"))]
        blocks += _section("Values", shown.get("values"))
    elif r.kind == "alert":
        blocks = ["Alert", *_section("A customer needs a person, having written this", shown.get("text"))]
        blocks += _section("Why you are told", why)
    else:
        call = f"{shown['tool']} {_text(shown.get('arguments', {}))}" if "tool" in shown else None
        before = (line for line in shown.get("history", []) if not line.get("since"))
        said = [line.get("text") for line in before if line.get("who") == "customer"]
        blocks = ["Urgent review", *_section(WANTS[r.kind], call or shown.get("text") or f"Turn {r.turn}")]
        blocks += _section("The agent's note", call and shown.get("text"))
        blocks += _section("Why it waits", why)
        blocks += _section("The customer's message" if _since(r) else "The customer's last message", said and said[-1])
    if r.escalated_at:
        blocks[0] += ", still unanswered"
    if r.stale:
        blocks += _section("Written since", _since(r)) or ["\nSomeone has written again since, in this conversation."]
    if r.blocked_by:
        blocks.append(f"\n{reasons.plain(r.blocked_by)}, so the turn will stop even if you approve.")
    contact = "" if r.kind == "workflow" else f", contact {r.contact}"
    blocks += _section("Review", f"{r.review}, tenant {r.tenant}{contact}")
    blocks += [f"\nRecommendation: {r.recommendation}", f"If nobody answers: {r.if_unanswered}"]
    blocks += [f"It expires at {r.expires_at:%Y-%m-%d %H:%M} UTC."] if r.expires_at else []
    return [*blocks, link] if link else blocks


def buttons(item: Item) -> Json:
    yes, no = ("It happened", "It did not happen") if item.kind == "outcome" else ("Yes, approve", "No, reject")
    about = f"{reference(item)}:{version(item)}"
    row = [{"text": text, "callback_data": f"{to}:{about}"} for text, to in ((yes, "approve"), (no, "reject"))]
    return {"inline_keyboard": [[{**row[0], "text": "Acknowledge"}] if item.kind == "alert" else row]}


def summary(items: list[Item], link: str | None, owner: str = "you") -> list[str]:
    counts = Counter((item.tenant, item.reason) for item in items).most_common()
    rows = [f"{count:,} × {tenant}, {reason}" for (tenant, reason), count in counts[:SUMMARY_ROWS]]
    if others := sum(count for _, count in counts[SUMMARY_ROWS:]):
        rows.append(f"{others:,} × others")
    blocks = [f"Urgent reviews, too many to send one by one: {len(items):,}", Quoted("\n".join(rows))]
    if owned := sum(item.owner is not None for item in items):
        blocks.insert(0, f"Waiting on {owner}: {owned:,}")
    if alerts := sum(item.kind == "alert" for item in items):
        blocks.append(f"Alerts among them, where a customer needs a person: {alerts:,}")
    return [*blocks, f"Nothing runs until they are decided, {f'at {link}' if link else 'in the console.'}"]


def reason_prompt(item: Item) -> list[str]:
    """The reviewer's reply comes with this text, so the process needn't remember what it asked."""
    return [REASON_PROMPT + reference(item), *_section("Question", item.review.shown.get("question"))]


def prompted_for(text: str) -> str | None:
    found = re.match(re.escape(REASON_PROMPT) + r"(\S+)", text)
    return found[1] if found else None


def parts(blocks: list[str]) -> list[Json]:
    """`text` and `entities` for each call to sendMessage. Parts break between lines where they can."""
    done: list[Json] = []
    used = MESSAGE_UNITS
    for block in blocks:
        entity: Json | None = None
        for line in lines(block):
            if used + 1 + _units(line) > MESSAGE_UNITS:
                done.append({"text": [], "entities": []})
                used, entity = -1, None
            if isinstance(block, Quoted) and not entity:
                entity = {"type": "pre", "offset": used + 1}
                done[-1]["entities"].append(entity)
            done[-1]["text"].append(line)
            used += 1 + _units(line)
            if entity:
                entity["length"] = used - entity["offset"]
    return [{**part, "text": "\n".join(part["text"])} for part in done]


def _since(review: Review) -> str:
    """A line's own breaks are indented, so that a customer can't write a line as staff."""
    since = (line for line in review.shown.get("history", []) if line.get("since"))
    return "\n".join("\n    ".join(f"{line['who']}: {line['text']}".splitlines()) for line in since)


def _section(heading: str, value: object) -> list[str]:
    return [f"\n{heading}:", Quoted(_text(value))] if value else []


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)


def lines(block: str) -> Iterator[str]:
    bar = BAR if isinstance(block, Quoted) else ""
    for line in block.splitlines():
        rest = "".join(map(_visible, line)).encode("utf-16-le")
        while True:
            # "ignore" leaves half a surrogate pair for the next piece.
            piece = rest[: 2 * (MESSAGE_UNITS - len(bar))].decode("utf-16-le", "ignore")
            yield bar + piece
            if not (rest := rest[2 * _units(piece) :]):
                break


def _visible(character: str) -> str:
    """Control characters could hide text or reverse it, so they are spelled out."""
    hidden = unicodedata.category(character) in ("Cc", "Cf") and character not in SPELLING_MARKS
    return f"<U+{ord(character):04X}>" if hidden else character


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
