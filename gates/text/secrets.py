"""Finding card numbers and credentials in text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from gates.text.cleaning import clean

CARD_LENGTHS = range(13, 20)
# Enough digits for a card, in groups, however a person or a model would space them.
DIGIT_RUN = re.compile(rf"\d(?:[\s.*_/-]{{0,3}}\d){{{CARD_LENGTHS[0] - 1},}}")
GROUP = re.compile(r"\d+")
UUID = re.compile(r"(?<![0-9a-f])[0-9a-f]{8}(-?)(?:[0-9a-f]{4}\1){3}[0-9a-f]{12}(?![0-9a-f])", re.IGNORECASE)
EXPIRY = r"(?:0[1-9]|1[0-2])(?:20)?[23]\d"
# The digits that may stand before and after a card in its own grouping: an expiry date, a security code or a count.
BEFORE_A_CARD = re.compile(rf"(?:{EXPIRY})?")
AFTER_A_CARD = re.compile(rf"\d{{0,3}}|20[23]\d[01]\d|(?:\d{{3}})?{EXPIRY}\d*")
# Visa, Mastercard, American Express, Discover, JCB, Diners Club, UnionPay and Maestro.
ISSUED = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|(?:6\d|35|5[06-8])\d{14,17}|3(?:0[0-5]|[689]\d)\d{11}"
)
CREDENTIAL = re.compile(
    r"(?<![\w-])(?:"
    r"(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|whsec_|hf_|AIza)(?=[\w-]{0,60}\d)[\w-]{20,300}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}"
    r"|eyJ[\w-]{10,500}\.eyJ[\w.-]{10,4000}"
    r"|Bearer (?=[\w.~+/=-]{0,60}\d)[\w.~+/=-]{20,4000}"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----"
    r"|[a-z]{2,20}://[^\s:/@]{1,100}:[^\s/@]{1,200}@"
    r")",
    re.IGNORECASE,
)
SHORTEST_KEY = 20


def find(text: str, known: Iterable[str] = ()) -> Iterator[tuple[str, str]]:
    """What each is, and how the cleaned text spells it. `known` are the policy's own secrets."""
    text = clean(text)
    for run in DIGIT_RUN.finditer(UUID.sub("id", text)) if DIGIT_RUN.search(text) else ():
        yield from (("a card number", card) for card in _cards(run[0]))
    for credential in CREDENTIAL.finditer(text) if _may_have_a_credential(text) else ():
        yield "a credential", credential[0]
    for secret in known:
        if found := re.search(re.escape(secret), text, re.IGNORECASE):
            yield "a credential", found[0]


def _may_have_a_credential(text: str) -> bool:
    return "://" in text or "-----" in text or max(map(len, text.split()), default=0) >= SHORTEST_KEY


def masked(text: str, known: Iterable[str] = ()) -> str:
    for what, secret in list(find(text, known)):
        text = clean(text).replace(secret, mask(what, secret))
    return text


def mask(what: str, secret: str) -> str:
    return f"****{secret[-4:]}" if what == "a card number" else f"{secret[:3]}****"


def _cards(run: str) -> Iterator[str]:
    """A card may have an expiry date or another number beside it, so each stretch of whole groups is tried."""
    groups = list(GROUP.finditer(run))
    plain = ["".join(str(unicodedata.decimal(digit)) for digit in group[0][:20]) for group in groups]
    gaps = GROUP.split(run)
    for first in range(len(groups)):
        digits = ""
        for last in range(first, min(first + CARD_LENGTHS[-1], len(groups))):
            digits += plain[last]
            if len(digits) > CARD_LENGTHS[-1]:
                break
            if _is_card(digits):
                sizes = [len(group) for group in plain[first : last + 1]]
                is_a_list = sizes[0] < 4 and len(set(sizes)) > 1  # Of dates, prices or phone numbers.
                if not is_a_list and not _is_in_a_longer_number(plain, gaps, first, last):
                    yield run[groups[first].start() : groups[last].end()]


def _is_in_a_longer_number(groups: list[str], gaps: list[str], first: int, last: int) -> bool:
    """As in a tracking number: the same grouping goes on, with digits that are no card's details and no second card."""
    if first == last:
        return False
    before = "".join(reversed(list(_going_on(groups, gaps, first, -1))))
    after = "".join(_going_on(groups, gaps, last, 1))
    starts_here = BEFORE_A_CARD.fullmatch(before) or any(_is_card(before[-16 - gap :][:16]) for gap in (0, 4))
    return not (starts_here and (AFTER_A_CARD.fullmatch(after) or _is_card(after[:16])))


def _going_on(groups: list[str], gaps: list[str], edge: int, step: int) -> Iterator[str]:
    """The groups beyond `edge` that keep its size and spacing. `gaps[n]` stands before `groups[n]`."""
    size, ahead = len(groups[edge - step]), step > 0
    gap = gaps[edge + (not ahead)]
    for at in range(edge + step, edge + step * CARD_LENGTHS[-1], step):
        if gaps[at + (not ahead)] != gap or len(groups[at - step]) != size:
            return
        is_in_a_date_or_price = gaps[at + ahead] != gap and gaps[at + ahead] in ("/", "-", ".")
        ends_another_number = not ahead and min(map(len, groups[max(at - 1, 0) : at + 1])) < size
        if is_in_a_date_or_price or ends_another_number or len(groups[at]) > size:
            return
        yield groups[at]


def _is_card(digits: str) -> bool:
    return len(digits) in CARD_LENGTHS and bool(ISSUED.fullmatch(digits)) and _passes_luhn(digits)


def _passes_luhn(digits: str) -> bool:
    doubled = (sum(divmod(int(digit) * 2, 10)) for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0
