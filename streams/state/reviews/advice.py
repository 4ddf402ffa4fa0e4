"""What a review tells its reviewer to do, and what happens if they don't."""

from schemas.outputs import Review, ReviewKind

RECOMMENDATION: dict[ReviewKind, str] = {
    "reply": "Approve if the draft is right to send as it is. Otherwise edit or reject it.",
    "action": "Approve if the customer asked for this and the details are right.",
    "turn": "Approve if this should go ahead all the same.",
    "workflow": "Approve if these values are right. Otherwise reject, and say what is wrong, so that they are revised.",
    "alert": (
        "Read the message, and get in touch if it calls for that. Acknowledging sends nothing, and lifts no takeover."
    ),
    "outcome": "Look in the tool's own system, and then answer “It happened” or “It did not happen”.",
}
LAST_REVISION = "Approve if these values are right. No revisions are left, so a rejection ends the run."
WAITS: dict[ReviewKind, str] = {
    "reply": "Nothing is sent.",
    "action": "Nothing runs.",
    "turn": "The agent does not start, and nothing is sent.",
    "workflow": "Nothing more runs.",
    "alert": "Nobody follows it up.",
    "outcome": "It is not tried again, and the customer is told neither way.",
}
EXPIRES: dict[ReviewKind, str] = {
    "reply": "It expires, and nothing is sent.",
    "action": "It expires and counts as rejected, so it never runs.",
    "turn": "It expires: the agent does not start, and nothing is sent.",
}


def advise(review: Review) -> None:
    review.recommendation = LAST_REVISION if review.revisions_left == 0 else RECOMMENDATION[review.kind]
    review.if_unanswered = (EXPIRES if review.expires_at else WAITS)[review.kind]
