"""Cuts a reply into clauses, and marks those that ask, suppose or read back."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from gates.post.claims.language import SHARED, Language, languages, likeliest, votes
from gates.text.cleaning import clean, words
from gates.text.figures import MONTH

_NO_ABBREVIATION = "".join(rf"(?<!\b{short}\.)" for short in SHARED["abbreviations"].split())
# Each choice opens with its mark, and only then looks behind, since `re` passes quickly over other characters.
SENTENCE_END = re.compile(
    rf"[?!\n\u2600-\u27bf\U0001f300-\U0001faff]|\.(?<=[apAP]\.[mM]\.)(?= [A-Z])|\.(?i:{_NO_ABBREVIATION})"
    rf"(?!(?<=\d\.) (?:\d|(?i:{MONTH}|bis\b|um\b|und\b)))(?=[\s*\"')]|[A-Z][a-z ]|$)"
)
PAUSE = re.compile(r"[;|—¿=]|,(?!(?<=\d,)\d)|:(?!(?<=\d:)\d|[ *]{0,4}#?[A-Z\d]{5})| - ")
LIST_ITEM = re.compile(r" {0,8}(?:[-*•] |[0-9]{1,2}[.)]|\|)")
# A longer run is cut at a space. With this bound, patterns take linear time however they are written.
RUN = re.compile(r"(?s).{1,300}(?:\s|$)|.{1,300}")
LONGEST_CLAUSE = 300


@dataclass(eq=False, slots=True)
class Clause:
    language: Language
    source: str
    """The whole draft, cleaned."""
    start: int
    end: int
    text: str
    """Its plain words."""
    sentence: int
    first: bool
    """Whether it opens its sentence."""
    peers: tuple[Language, ...] = ()
    """Other languages that its sentence may just as well be in."""
    listed: bool = False
    """Whether it is in an item of a list."""
    asked: bool = False
    governed: bool = False
    """It continues a condition: "once it arrives *and the refund is issued*". Or it is reported speech."""
    unsettled: bool = False
    """It hangs on a condition, or is read back for the customer to check, so a present tense asserts nothing."""

    def has(self, name: str) -> re.Match[str] | None:
        return self.language[name].search(self.text)

    def opens_with(self, name: str) -> re.Match[str] | None:
        return self.language[name].match(self.text)

    @property
    def pause(self) -> str:
        """The character before it."""
        return self.source[self.start - 1 : self.start]

    def quote(self, last: "Clause | None" = None) -> str:
        return self.source[self.start : (last or self).end].strip(" \t\r\n*-")


@lru_cache(maxsize=4)
def clauses(draft: str, hint: str | None = None) -> tuple[Clause, ...]:
    """Each sentence in the draft's language, and also in its own if that is plainly another."""
    text = clean(draft)
    usual = likeliest(text, hint)
    unusual = set(words(text.lower())) - usual[0].words
    others = [each for each in languages().values() if len(unusual & each.words) > 1 and each not in usual]
    found: list[Clause] = []
    start, listed, conditions, plans = 0, False, False, False
    for number, end in enumerate([*(mark.end() for mark in SENTENCE_END.finditer(text)), len(text)]):
        if not text[start:end].strip():
            start = end
            continue
        own = votes(text[start:end]) if others else votes(text)
        plainly = [other for other in others if own[other.code] > own[usual[0].code] + 1]
        readers = [max(plainly, key=lambda other: own[other.code])] if plainly else usual
        parts = [clause for language in readers for clause in _sentence(language, text, start, end, number)]
        for clause in parts if len(readers) > 1 else ():
            clause.peers = tuple(language for language in readers if language is not clause.language)
        if parts and text[start - 1 : start] == "\n":
            listed = bool(LIST_ITEM.match(text, start))
        for clause in parts if listed else ():
            clause.listed, clause.governed = True, clause.governed or conditions
            clause.unsettled |= plans
        if parts and not listed:
            heading = parts if text[start:end].rstrip("* \r\n").endswith(":") else []
            conditions, plans = (any(c.has(name) for c in heading) for name in ("list_of_conditions", "list_of_plans"))
        found += parts
        start = end
    _mark_read_backs(found)
    return tuple(found)


def _sentence(language: Language, text: str, start: int, end: int, number: int) -> list[Clause]:
    found: list[Clause] = []
    for left, right in _pieces(language, text, start, end):
        if not (said := language.plain(text[left:right])):
            continue
        clause = Clause(language, text, left, right, said, number, not found)
        last = found[-1] if found and clause.pause == "," and right - found[-1].start < LONGEST_CLAUSE else None
        if last and (last.opens_with("fronted") or (last.opens_with("unfinished") and not clause.opens_with("opener"))):
            last.end, last.text = right, f"{last.text} {said}"
        else:
            found.append(clause)

    is_question = text.endswith("?", start, end)
    asking = supposing = in_condition = to_check = False
    for index, clause in enumerate(found):
        continues = bool(index and clause.opens_with("and"))
        asks = clause.pause == "¿" or clause.opens_with("inverted" if is_question else "question")
        clause.asked = asking = bool(asks) or (asking and (is_question or continues))
        clause.governed, clause.unsettled = to_check or (in_condition and continues), supposing
        if index and found[index - 1].opens_with("reported") and not clause.has("speaker"):
            clause.governed = True
        if clause is not found[-1]:
            in_condition = clause.governed or bool(clause.has("condition"))
            to_check = to_check or bool(clause.has("to_check"))
        if clause.opens_with("supposition"):
            supposing = True
            found[index - 1].unsettled |= index > 0
    if found and is_question and not asking:
        found[-1].asked = True
    return found


def _pieces(language: Language, text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The stretches between pauses and before the words that join two clauses."""
    for left, right in [*map(re.Match.span, PAUSE.finditer(text, start, end)), (end, end)]:
        for run in RUN.finditer(text, start, left):
            at = run.start()
            for joint in language["joint"].finditer(run[0].replace("İ", "i").lower()):
                cut = run.start() + joint.start(joint.lastindex or 0)
                if text[at:cut].strip():
                    yield at, cut
                    at = cut
            yield at, run.end()
        start = right


def _mark_read_backs(found: list[Clause]) -> None:
    """What follows "please confirm", what "is that right?" follows, and the lists of a proposal."""
    reading_back = False
    proposes = any(clause.listed for clause in found) and any(clause.has("proposal") for clause in found)
    checked = {clause.sentence - clause.first for clause in found if clause.asked and clause.opens_with("tag")}
    for clause in found:
        reading_back = reading_back or bool(clause.has("read_back"))
        clause.unsettled |= reading_back or clause.sentence in checked or (proposes and clause.listed)
