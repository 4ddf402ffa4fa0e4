"""Finding reviews by a phone number or an address in any spelling, or by their words."""

import re
from collections.abc import Callable, Iterable

from streams.identity import PHONE, canonical
from turngate.reviews.items import Item, searchable

LONGEST = 200
MOST_WORDS = 12
FEWEST_DIGITS = 4


def matcher(query: str, regions: Iterable[str]) -> Callable[[list[Item]], list[Item]]:
    """Narrows a list to the reviews that have every word, or whose contact the query names."""
    query = query[:LONGEST].strip()
    contacts = {canonical(query, region) for region in regions}
    plain = searchable(query).decode()
    # Without its leading zeros, a national number is the end of the international one, whatever the country.
    digits = re.sub(r"\D", "", plain).lstrip("0") if PHONE.fullmatch(plain) else ""
    pieces = [plain] if digits else [word.strip("\"'.,;:!?") or word for word in plain.split()]
    words = sorted({piece.encode() for piece in pieces}, key=len, reverse=True)[:MOST_WORDS]
    ending = digits if len(digits) >= FEWEST_DIGITS else None

    def narrow(items: list[Item]) -> list[Item]:
        worded = items
        for word in words:
            worded = [item for item in worded if word in item.words]
        found = {item.handle for item in worded}
        return [i for i in items if i.handle in found or i.contact in contacts or (ending and ending in i.contact)]

    return narrow
