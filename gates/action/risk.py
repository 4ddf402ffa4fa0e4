"""Which calls and drafts wait for a person. The policy classifies them; the model has no say.

The first line that fits decides. A `try` verdict asks `state` to call the tool's barrier, and then to ask again.
"""

from contextlib import suppress
from datetime import timedelta

from gates.gate import Gate
from gates.inputs.cases import bound, case_of
from schemas.base import Json, Urgency
from schemas.policy import Policy
from schemas.policy.fields import Risk
from schemas.policy.tools import Tool
from schemas.ring import Lap
from schemas.turn import Call
from schemas.verdict import Verdict

PROOF_LASTS = timedelta(minutes=1)


def check(call: Call, lap: Lap, policy: Policy) -> Verdict | None:
    tool = policy.tools[call.tool]
    if tool.reads or call.approved == (arguments := bound(call, tool, lap)):
        return None
    if call.fixed and lap.turn.run and lap.turn.run.approved:
        return None
    if tool.risk:
        return _by_colour(tool.risk, f"every use of {call.tool}")
    if tool.reversible and tool.internal:
        return None
    if tool.barrier:
        return _by_barrier(call, tool, arguments, lap, policy)
    return _review("UNCLASSIFIED", f"The policy does not say how risky {call.tool} is, so a person must approve it.")


def check_draft(lap: Lap, policy: Policy) -> Verdict | None:
    if task := policy.task(lap.turn.event):
        return _by_colour(task.risk, "every message of this task")
    return _by_colour(policy.replies.risk, "every reply")


def _by_colour(risk: Risk, subject: str) -> Verdict | None:
    if risk == "green":
        return None
    urgency: Urgency = "immediate" if risk == "red" else "queue"
    return _review("APPROVAL_REQUIRED", f"A person must approve {subject}.", urgency)


def _by_barrier(call: Call, tool: Tool, arguments: Json, lap: Lap, policy: Policy) -> Verdict | None:
    trial = call.trial
    current = trial and (trial.barrier, trial.arguments) == (tool.barrier, arguments)
    if not (trial and current and trial.at) or (tool.undo_proof and lap.now - trial.at > PROOF_LASTS):
        return Verdict(then="try", reason="BARRIER")
    worked = trial.outcome == "ok"
    if not tool.undo_proof:
        detail = f"The test call {'worked' if worked else 'did not work'}. Approval runs {call.tool} for real."
        return _review("APPROVAL_REQUIRED", detail, "queue")
    with suppress(Exception):  # A check that can't be evaluated proves nothing.
        if worked and tool.undo_proof.check.holds({**vars(case_of(lap, policy, call)), "proof": trial.result}):
            return None
    return _review("UNDO_NOT_PROVEN", f"The dry run {'did not pass its check' if worked else 'did not work'}.")


def _review(reason: str, detail: str, urgency: Urgency = "immediate") -> Verdict:
    return Verdict(then="review", reason=reason, detail=detail, urgency=urgency)


GATE = Gate("risk", "action", check)
DRAFT_GATE = Gate("risk", "release", check_draft, reads_templates=True)
