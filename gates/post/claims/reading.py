"""The rule reader. Any completed act is a claim, unless a closed list excuses it. A lexicon only names its kind."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from gates.post.claims.clauses import Clause, clauses
from gates.post.claims.language import SHARED, Language
from gates.text.cleaning import clean

# How many verbless clauses may complete a statement.
FRAGMENTS = 8
NOUNS = {name: tuple(kinds.split()) for name, kinds in SHARED["nouns"].items()}
VERBS = [(verbs, nouns, tuple(kinds.split())) for verbs, nouns, kinds in SHARED["verbs"]]

# The lists whose verbs claim nothing in a form. In the other forms, those that only describe don't either.
EXCUSES = {"deed": ("idle",), "promise": ("idle",), "perfect": ("idle", "mishap"), "implied": ("mishap",)}
WEIGHED_AS = {"fragment": "perfect", "implied": "perfect", "promise": "deed"}

Kinds = tuple[str, ...]
Phrases = tuple[tuple[str, tuple[str, ...]], ...]


@dataclass(frozen=True)
class Claim:
    kinds: Kinds
    """Evidence of any of these backs it. It is reported as the first."""
    form: str
    """`deed` ("I booked it"), or a status: `perfect` ("it has been booked"), `present` or `past`."""
    span: str
    """Its clause, with the fragments that complete it: "You're booked for Friday, March 6, at noon"."""
    verb: str = ""
    """If it is more telling than "done"."""
    asks: bool = False
    """It says only that the thing was asked for."""


def claims(draft: str, phrases: Mapping[str, tuple[str, ...]], hint: str | None = None) -> tuple[Claim, ...]:
    """The draft's claims, in order. `phrases` are the operator's, by kind, and `hint` is the contact's language."""
    return _claims(draft, tuple(phrases.items()), hint)


@lru_cache(maxsize=4)
def _claims(draft: str, phrases: Phrases, hint: str | None) -> tuple[Claim, ...]:
    parts = clauses(draft, hint)
    found: list[Claim] = []
    lent: str | None = None  # The form that a bare participle takes here. None after "it can't be changed, …".
    for index, clause in enumerate(parts):
        if clause.first or (clause.pause not in ", " and not lent):
            lent = "fragment"
        if (at := _taken_for_granted(clause)) is not None:
            found.append(_claim(parts, index, "deed", (), at))
        if clause.asked or clause.governed:
            lent = None
            continue
        if _is_a_name(clause):
            continue
        if lent == "fragment" and clause.pause == "," and clause.opens_with("participle"):
            # "Great, sent!" is news, and "the lamp from last week, sent in May" is not.
            lent = lent if clause.first or (parts[index - 1].first and parts[index - 1].text.count(" ") < 3) else None
        forms = []
        for form, kinds, at in _assertions(clause, phrases, lent):
            forms.append(form)
            if kinds or not _is_idle(clause, at, form):
                found.append(_claim(parts, index, form, kinds, at))
        if forms or (lent and clause.has("finite")):
            lent = forms[-1] if forms else None
    return tuple(dict.fromkeys(found))


def _taken_for_granted(clause: Clause) -> int | None:
    """The place of a deed that even a question asserts: "did you get the link I just sent?"."""
    if not (found := clause.has("taken_for_granted")):
        return None
    at = found.start(found.lastindex or 0)
    is_this_chat = clause.language["message_verbs"].match(clause.text, at) and not clause.has("message_nouns")
    return None if is_this_chat or _is_idle(clause, at, "deed") else at


def _is_a_name(clause: Clause) -> bool:
    """As in "Obrigada, Dani", where it would pass for a verb."""
    return " " not in clause.text and clause.pause == "," and clause.quote().istitle() and not clause.has("named")


def _assertions(clause: Clause, phrases: Phrases, lent: str | None) -> Iterator[tuple[str, Kinds, int]]:
    """Each form that the clause asserts, with any kinds that it names and its verb's place. The first to fit wins."""
    taken: list[range] = []
    text = clause.text
    for form, kinds, pattern in _patterns(clause.language, phrases):
        if (taken and form in ("fragment", "implied")) or (form == "fragment" and not lent):
            continue
        if not (first := pattern.match(text) if form == "fragment" else pattern.search(text)):
            continue
        for found in (first,) if form == "fragment" else (first, *pattern.finditer(text, first.end())):
            at = found.start(found.lastindex or 0)
            if any(at in other or other.start in range(at, found.end()) for other in taken):
                continue
            taken.append(range(found.start() if kinds else at, found.end()))
            said = (lent or form) if form == "fragment" else form
            if said == "phrase":
                said = "deed" if clause.language["speaker"].search(clause.text, 0, found.end()) else "present"
            if _is_asserted(clause, at, said):
                yield said, kinds, at


def _is_asserted(clause: Clause, at: int, form: str) -> bool:
    before = clause.text[:at].rstrip()
    if before and any(clause.language[name].search(before) for name in ("negation", "condition", "hearsay")):
        return False
    if form in ("present", "fragment", "promise", "implied") and clause.unsettled:
        return False
    if form in ("present", "fragment", "promise") and clause.has("proviso") and not clause.has("from_now"):
        return False
    return form in ("deed", "promise") or not (
        clause.has("not_the_business") or (form == "past" and clause.has("long_ago"))
    )


def _is_idle(clause: Clause, at: int, form: str) -> bool:
    """Whether its verb does nothing for the customer: it checks, fails, or only describes."""
    if form == "present" and clause.has("from_now"):  # "It is covered from today" is news.
        form = "implied"
    names = EXCUSES.get(form, ("idle", "mishap", "describing"))
    readers = (clause.language, *clause.peers)
    return any(language[name].match(clause.text, at) for language in readers for name in names)


def _claim(parts: Sequence[Clause], index: int, form: str, kinds: Kinds, at: int) -> Claim:
    clause = parts[index]
    language, text = clause.language, clause.text
    earlier = parts[index - 1].text if not clause.first else ""
    kinds = kinds or kinds_of(language, text, at, earlier) or ("completion",)
    is_settled = language["finishing_verbs"].match(text, at)
    is_bare = is_settled or language["light_verbs"].match(text, at)
    asks = bool(language["asking_verbs"].match(text, at) or (clause.has("request") and not is_settled))
    verb = "" if is_bare else text[at:].partition(" ")[0]
    return Claim(kinds, WEIGHED_AS.get(form, form), statement(parts, index), verb, asks)


def kinds_of(language: Language, text: str, at: int, earlier: str = "") -> Kinds:
    """The kinds of the verb at this place. A light one, such as "made", takes them from a noun here or `earlier`."""
    for verbs, nouns, kinds in VERBS:
        if language[verbs].match(text, at) and (not nouns or language[nouns].search(text)):
            return kinds
    if language["light"].match(text, at):
        return noun_kinds(language, text) or noun_kinds(language, earlier)
    return ()


def noun_kinds(language: Language, text: str) -> Kinds:
    """Those of the first noun, or of the last in a compound such as "order cancellation"."""
    nouns = sorted((found.span(), kinds) for name, kinds in NOUNS.items() for found in language[name].finditer(text))
    head = 0
    while head + 1 < len(nouns) and nouns[head + 1][0][0] == nouns[head][0][1] + 1:
        head += 1
    return nouns[head][1] if nouns else ()


def statement(parts: Sequence[Clause], index: int) -> str:
    """A clause, and the verbless fragments that follow it in its sentence, or in the list that it heads."""
    last = parts[index]
    heads_a_list = not last.listed and last.source.startswith(":", last.end)
    for part in parts[index + 1 : index + FRAGMENTS]:
        if (part.first and not (heads_a_list and part.listed)) or part.has("finite") or part.has("named"):
            break
        last = part
    return parts[index].quote(last)


@lru_cache(maxsize=256)
def _patterns(language: Language, phrases: Phrases) -> list[tuple[str, Kinds, re.Pattern[str]]]:
    """The operator's phrases, and then the language's own patterns."""
    plain = {kind: [words for phrase in some if (words := language.plain(clean(phrase)))] for kind, some in phrases}
    own = [("phrase", (kind,), re.compile(rf"\b(?:{'|'.join(some)})\b")) for kind, some in plain.items() if some]
    return [*own, *language.claims]
