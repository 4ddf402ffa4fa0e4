"""Each reason code in plain words."""

import re

from schemas.outputs import Finding, Review

REASONS = {
    "ACTION_UNAVAILABLE": "The tool can't be used now",
    "AI_TELL": "It sounds machine-written",
    "APPROVAL_REQUIRED": "Your policy asks a person to approve this",
    "BANNED_PHRASE": "It has a banned phrase",
    "BARRIER": "It needs a trial run first",
    "CALLS_CUT": "There were too many earlier calls for a rule to check",
    "CAP_REACHED": "A limit for this customer has been reached",
    "CHANNEL_WINDOW_CLOSED": "The customer last wrote too long ago for this channel",
    "CONSENT_REQUIRED": "The customer has not consented to this",
    "CONTACT_OPTED_OUT": "The customer has opted out",
    "CONTACT_SET_ASIDE": "This customer is on hold after a technical fault",
    "CONTRADICTORY_CTA": "It offers to do what has just been done",
    "CONVERSATION_CLOSED": "The conversation is closed",
    "DUPLICATE_TASK": "The same task was started recently",
    "EMPTY_REPLY": "The reply is empty",
    "EVIDENCE_MISMATCH": "Its details don't match what the tool did",
    "EXPIRED": "The time for this has passed",
    "GATE_ERROR": "A check could not run",
    "HUMAN_TAKEOVER": "A person has taken over the conversation",
    "INCOMPLETE_REPLY": "The reply was cut off",
    "INSTRUCTIONS_LEAK": "It repeats the agent's instructions",
    "INTENT_CONFLICT": "It may be ill-timed, or against your instructions",
    "INTERNAL_LEAK": "It shows internal details",
    "INVALID_ARGUMENTS": "The tool doesn't accept these values",
    "JUDGE_UNAVAILABLE": "The model that checks this did not answer",
    "MALFORMED_EVENT": "The request could not be read",
    "MERGED_OPT_OUT": "An opt-out could not be traced to one customer",
    "MODEL_UNAVAILABLE": "The model did not answer",
    "MODERATION": "It was flagged as harmful",
    "OFF_VOICE": "It doesn't sound like your business",
    "OUTCOME_UNKNOWN": "It is not certain whether a call went through",
    "OUTSIDE_HOURS": "It is outside the allowed hours",
    "OUT_OF_SCOPE": "Your policy doesn't allow these values",
    "PERMANENT_GATE": "This step always waits for its owner",
    "POLICY_UNAVAILABLE": "This tenant's policy doesn't load",
    "RECORD_SET_ASIDE": "A record about this customer could not be read",
    "REVISION_BUDGET_SPENT": "No revisions were left",
    "SAME_PERSON": "The same person got this on another account",
    "SENSITIVE_DATA": "It has a card number, a secret or the like",
    "STEP_BUDGET_SPENT": "The agent took too many steps",
    "TASK_PAUSED": "This task is paused",
    "TENANT_PAUSED": "This tenant was paused",
    "TIMED_OUT": "It took too long",
    "TOOL_FAILED": "A tool failed",
    "TOO_LARGE": "It is too large to handle",
    "TOO_LONG": "The reply is too long",
    "TOO_SHORT": "The reply is too short",
    "UNCLASSIFIED": "Your policy doesn't say how risky this tool is",
    "UNDO_NOT_PROVEN": "A dry run did not show that this can be undone",
    "UNKNOWN_TENANT": "Your policy has no such tenant",
    "UNREAD_LANGUAGE": "It is in a language that the checks can't read",
    "UNSOURCED_FACT": "It has a figure or a link that no source backs",
    "VERIFIER_FAILED": "A second model found fault with it",
}
CLAIM = re.compile(r"UNVERIFIED_(.+)_CLAIM")
SAYS_NOTHING = re.compile(r".* is (red|yellow), so it needs approval\.|One of the business's own rules [^:]*: [^:]*")
# The code comes last, or in records of an earlier release, first.
CODE = re.compile(r"^([A-Z][A-Z0-9_]*): | \(([A-Z][A-Z0-9_]*)\)$")


def plain(code: str) -> str:
    """Any other code is that of an operator's own rule or gate."""
    if kind := CLAIM.fullmatch(code):
        return f"It makes a claim ({kind[1].replace('_', ' ').lower()}) that no tool confirmed"
    return REASONS.get(code) or f"Your rule “{code.replace('_', ' ').lower()}” applies"


def detail(finding: Finding) -> str:
    """Nothing if it only gives the policy's colour, or repeats the reason."""
    adds_nothing = SAYS_NOTHING.fullmatch(finding.detail) or finding.detail.rstrip(".") == plain(finding.reason)
    return "" if adds_nothing else finding.detail


def findings(review: Review) -> list[Finding]:
    """A record of an earlier release has only the gravest, and its first span."""
    span = review.shown.get("span")
    return review.findings or [Finding(reason=review.reason, detail=review.detail, spans=[span] if span else [])]


def why(finding: Finding) -> str:
    return f"{plain(finding.reason)} ({finding.reason}). {detail(finding)}".strip()


def refusal(refused: str) -> str:
    if not (found := [*CODE.finditer(refused)]):
        return refused
    code = found[-1]
    return f"{plain(code[1] or code[2])}. {refused[: code.start()]}{refused[code.end() :]}"
