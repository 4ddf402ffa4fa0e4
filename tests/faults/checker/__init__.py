"""Judges a run by its history alone. It shares no code with the product."""

from tests.faults.checker import actions, blocks, caps, replies, reviews, turns
from tests.faults.checker.contact import contacts_of

FOR_EACH_CONTACT = {
    "turns lost": turns.lost,
    "turns ended twice": turns.ended_twice,
    "replies duplicated": replies.duplicated,
    "dead letters or review changes duplicated": replies.other_duplicates,
    "replies out of order": replies.out_of_order,
    "releases after an opt-out, takeover or close": blocks.releases,
    "actions after an opt-out, takeover or close": blocks.actions,
    "releases or actions in a pause": blocks.in_a_pause,
    "actions run twice": actions.run_twice,
    "actions without approval": actions.unapproved,
    "cut-off actions not shown as unknown": actions.not_shown_as_unknown,
    "reviews that misreport what came of them": reviews.misreported,
    "bookings claimed but not made": replies.booked_without_a_booking,
    "caps overrun": caps.overrun,
    "aborted input answered": turns.aborted_but_answered,
}
UNREADABLE = "unreadable events without exactly one dead letter"
PROMPTED = "blocked messages in a prompt"
FINDINGS = (*FOR_EACH_CONTACT, UNREADABLE, PROMPTED)


def check(history):
    """By the name of each finding, its cases. A run that kept the promises has none."""
    contacts = sorted(contacts_of(history).items())
    found = {
        finding: [f"{name}: {case}" for name, contact in contacts for case in find(contact)]
        for finding, find in FOR_EACH_CONTACT.items()
    }
    found[PROMPTED] = list(turns.blocked_but_prompted(history))
    return {**found, UNREADABLE: list(turns.unreadable_without_one_letter(history))}


def describe(findings, most=5):
    """Empty if there are none."""
    return "\n".join(f"{finding}: {case}" for finding, cases in findings.items() for case in cases[:most])
