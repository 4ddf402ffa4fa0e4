"""Finding reviews by a phone number or an address in any spelling, or by their words."""

import re
from collections.abc import Callable, Iterable

from streams.identity import PHONE, canonical
from turngate.reviews.items import Item, searchable

LONGEST = 200
MOST_WORDS = 12
FEWEST_DIGITS = 4


def matcher(query: str, regions: Iterable[str]) -> Callable[[Item], bool]:
    """Whether a review has every word, or is of the contact that the query names."""
    query = query[:LONGEST].strip()
    contacts, plain = {canonical(query, region) for region in regions}, searchable(query)
    # Without its leading zeros, a national number is the end of the international one, whatever the country.
    digits = re.sub(r"\D", "", plain).lstrip("0") if PHONE.fullmatch(plain) else ""
    ending = digits if len(digits) >= FEWEST_DIGITS else None
    pieces = [query] if digits else [word.strip("\"'.,;:!?") or word for word in query.split()]
    words = sorted(set(map(searchable, pieces)), key=len, reverse=True)[:MOST_WORDS]

    def fits(item: Item) -> bool:
        for word in words:
            if word not in item.words:
                return item.contact in contacts or bool(ending and ending in item.contact)
        return True

    return fits
