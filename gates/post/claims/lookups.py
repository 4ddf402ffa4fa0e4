"""Whether a lookup's result says that something is so."""

from collections.abc import Iterable

from gates.post.claims.details import Proof, field_words, holds
from gates.post.claims.language import SHARED

SAYS, DENIES = ({kind: frozenset(some.split()) for kind, some in SHARED[key].items()} for key in ("says", "denies"))
# A record of these speaks for itself, unless its status denies it.
RECORDS = ("booking", "purchase")
# A longer value is prose, such as terms and conditions, and no status.
STATUS_WORDS = 8


def says(proof: Proof, kind: str, verbs: Iterable[str], by_record: bool) -> bool:
    """A status that states it is enough. A flag, a date or a record that implies it counts unless something denies it.

    `verbs` are the claim's own and the operator's words for it. `by_record` lets one of RECORDS speak for itself.
    """
    stating = SAYS.get(kind, frozenset()).union(field_words(verb) for verb in verbs if verb)
    denying = DENIES["any"].union(DENIES.get(kind, ())) - stating
    implied = denied = False
    for field, leaves in proof.fields.items():
        about_it = not stating.isdisjoint(field.split()) and not holds(field, "prospect")
        is_status, is_envelope = holds(field, "status"), holds(field, "envelope")
        for leaf in leaves:
            if leaf is True:
                implied |= about_it and not is_envelope
                denied |= field.removeprefix("is ") in denying
            elif leaf is False:
                denied |= about_it or field in ("found", "exists")
            elif leaf:
                status = field_words(leaf).split() if is_status and isinstance(leaf, str) else []
                if len(status) > STATUS_WORDS:
                    status = []
                if not denying.isdisjoint(status):
                    denied |= next((other for other in SAYS if other in field), kind) == kind
                elif _states(stating, status) or (kind in (*field.split(), *status) and _states(SAYS["any"], status)):
                    return True
                implied |= (about_it and holds(field, "event")) or (by_record and kind in RECORDS and not is_envelope)
    lists_some = kind not in RECORDS and _has_entries(proof.evidence.result, (f"{kind}s", f"{kind} history"))
    return not denied and (implied or lists_some)


def _states(stating: frozenset[str], status: list[str]) -> bool:
    """Endings for gender and number aside."""
    return any(word.rstrip("aeos") == other.rstrip("aeos") for word in status for other in stating)


def _has_entries(result: object, fields: tuple[str, ...]) -> bool:
    """Whether the result lists something under one of these fields, at any depth."""
    if isinstance(result, list):
        return any(_has_entries(item, fields) for item in result)
    if not isinstance(result, dict):
        return False
    return any((field_words(key) in fields and item) or _has_entries(item, fields) for key, item in result.items())
