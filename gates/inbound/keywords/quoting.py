"""Separates what the customer wrote from what their phone or mail program added, such as our own footer."""

import re

from gates.inbound.keywords.language import FILES, KEYWORDS
from gates.text.cleaning import fold, letters, words
from schemas.limits import TEXT_BYTES

TAIL_CHARS = 4096
# The most that a phone writes around the message that it reacts to, on either side.
FRAME_CHARS = 60
# A quotation of this many words is a message rather than a name.
MESSAGE_WORDS = 6


def _any_of(key: str) -> str:
    return "|".join(pattern for data in FILES for pattern in data.get("quoting", {}).get(key, ()))


# In any language, "<date>, Ann <ann@example.com> wrote:" has a year and an address, and "From:" an address.
ATTRIBUTION = re.compile(
    rf"^(?:{_any_of('attributions')}|(?=.{{0,60}}\b20\d\d)[^@\n]{{1,200}}+@[\w.-]+>.{{0,40}}(?:\n.{{0,20}})?)"
    r" ?:[ \r]*$(?P<marked>\s*>)?",
    re.MULTILINE,
)
TRAILER = re.compile(
    rf"^(?:--[ \r]*$|_{{8}}|\w{{1,12}} ?: .{{1,80}}<[\w.+-]+@|[ -]{{0,12}}(?:{_any_of('trailers')}))", re.MULTILINE
)
QUOTED_LINES = re.compile(r"^(?:[ \t]*+>.*+\n?)++", re.MULTILINE)
WRAPPED_LINE = re.compile(r"^(.{60,}[a-z,]) ?\r?\n(?=[a-z])", re.MULTILINE)

# From the first quotation mark to the last, since our message may have its own. A phone may cut it short with "...".
MARKS = '"«»‹›「」『』《》״'
QUOTATION = re.compile(
    rf"(?P<before>[^{MARKS}]{{0,{FRAME_CHARS}}}?)(?:[{MARKS}]|(?<![a-z])(?P<single>'))(?P<quoted>.+)"
    rf"(?:(?(single)'(?![a-z])|[{MARKS}])(?P<after>.{{0,{FRAME_CHARS}}}))",
    re.DOTALL,
)
OPENING_MARK = re.compile(f"[{MARKS}'](?<![a-z]')")
SENTENCE_END = re.compile(r"[.!?:。](?:\s|$)")
SPEECH = re.compile(rf"\b(?:{_any_of('speech')})\b")


def shortened(text: str) -> str:
    """With a lone ">" for each run of quoted lines, and without the middle of what is still too long for a message."""
    if "\n" in (text := text.strip()):
        text = QUOTED_LINES.sub(">\n", text)
    return text if len(text) <= TEXT_BYTES + TAIL_CHARS else f"{text[:TEXT_BYTES]}\n{text[-TAIL_CHARS:]}"


def own_words(text: str) -> str:
    """Shortened text, folded, without quoted mail or a signature block."""
    if "\n" not in (text := fold(text)):
        return text
    if trailer := TRAILER.search(text := text.lstrip(), 1):
        text = text[: trailer.start()]
    # Where the quotation is marked with ">", the customer may have answered below it.
    if attribution := ATTRIBUTION.search(text):
        text = text[: attribution.start()] + (text[attribution.end() - 1 :] if attribution["marked"] else "")
    return WRAPPED_LINE.sub(r"\1 ", QUOTED_LINES.sub("\n", text))


def around_quotation(said: str) -> list[str] | None:
    """What to read of a text with the form of a reaction: a few words, in any language, around a quoted message.

    That is those words. If they report speech ('I said "stop texting me"'), it is the whole text as well.
    """
    if not OPENING_MARK.search(said):
        return None
    said = said.strip()
    found = QUOTATION.fullmatch(said) or (QUOTATION.fullmatch(said + '"') if said.endswith("...") else None)
    if not found:
        return None
    frame, quoted = f"{found['before']}\n{found['after']}", words(found["quoted"])
    if not frame.strip(" \n.,!?") or len(quoted) < 2:
        return None
    is_message = (
        len(quoted) >= MESSAGE_WORDS
        or SENTENCE_END.search(found["quoted"])
        or any(KEYWORDS.get(word) == "stop" for word in quoted)
    )
    if not is_message and letters(frame) != "stop":
        return None
    return [frame, said] if SPEECH.search(frame) else [frame]
