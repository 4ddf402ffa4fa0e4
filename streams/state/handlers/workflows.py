"""Driving a workflow, from the copy of its steps that the turn stored when it began.

Tool steps go through the same dispatcher as the agent's calls. A gate step stops every run: it reads no mode, flag or
condition, and only its owner's approval moves `position` past it.
"""

from copy import deepcopy

from gates.action.refusals import unbound
from schemas import limits
from schemas.base import Json, size, too_deep
from schemas.events import Decision, Task
from schemas.policy.workflows import Workflow, WorkflowStep
from schemas.ring import Answer
from schemas.turn import Call, Run, Step, Turn
from schemas.verdict import Verdict
from streams.state.context import Context
from streams.state.handlers import finishing, references, reviews
from streams.state.handlers.references import MissingValue
from streams.state.scheduling.agenda import QUEUED, READY, Next


def begin(workflow: Workflow, event: Task) -> Run:
    steps = [step.model_dump(by_alias=True, exclude_defaults=True) for step in workflow.steps]
    values = {"data": deepcopy(event.data)}
    return Run(steps=steps, values=values, owner=workflow.owner, revisions_left=workflow.max_revisions)


def on_answer(ctx: Context, turn: Turn, run: Run, answer: Answer) -> Next:
    """A lap that no gate stopped."""
    if run.phase == "starting":
        run.phase = "ready"
        paths = (path for step in run.steps for _, path in WorkflowStep.model_validate(step).references)
        try:  # Better to find a gap now than after half the steps have run.
            references.resolved([f"${path}" for path in paths if path.partition(".")[0] == "data"], run.values)
        except MissingValue as missing:
            return finishing.fail(ctx, turn, "MALFORMED_EVENT", f"{missing}: the workflow needs it")
    elif run.phase == "revising" and answer.revised and answer.revised.values is not None:
        run.phase, show = "ready", _step(run).show
        try:
            for label, value in answer.revised.values.items():
                references.overwrite(references.path_of(show[label]) or "", run.values, value)
        except MissingValue as missing:
            return finishing.fail(ctx, turn, "TOOL_FAILED", f"The revision left no ${missing}.")
    elif run.phase == "revising":
        return finishing.finish(ctx, turn, "REJECTED")
    return READY


def finish_step(ctx: Context, turn: Turn, run: Run) -> Next:
    """After a step's call has its outcome, or its reply has left. A failed step ends the run."""
    call = _call_of(turn, run) if run.phase == "calling" else None
    if call and call.outcome == "rejected":
        return finishing.finish(ctx, turn, "REJECTED")
    if call and call.outcome != "ok":
        return finishing.fail(
            ctx, turn, "TOOL_FAILED", f"Step {run.position + 1}, {call.tool}, {call.outcome}: {call.result}"
        )
    if call and (name := _step(run).name):
        run.values[name] = deepcopy(call.result)
    return _go_on(ctx, turn, run) or READY


def take_step(ctx: Context, turn: Turn, run: Run) -> Next:
    step = _step(run)
    if earlier := _call_of(turn, run):  # An earlier attempt has made this step's call.
        if earlier.outcome == "ok":
            run.phase = "calling"
            return READY
        earlier.id = f"x{len(turn.steps):08d}"
    try:
        values = references.resolved({"arguments": step.arguments, "show": step.show, "reply": step.reply}, run.values)
    except MissingValue as missing:
        return finishing.fail(
            ctx, turn, "TOOL_FAILED", f"Step {run.position + 1} needs ${missing}, which no result has."
        )
    if size(values) > limits.OBJECT_BYTES or too_deep(values):
        return finishing.fail(
            ctx, turn, "TOO_LARGE", f"Step {run.position + 1} has more than {limits.OBJECT_BYTES:,} bytes."
        )
    if step.tool:
        arguments = unbound(values["arguments"], ctx.policy.tools.get(step.tool))
        call = Call(id=run.call_id, tool=step.tool, arguments=arguments, fixed=True)
        turn.steps.append(Step(calls=[call], fixed=True))
        run.phase = "calling"
    elif step.reply:
        turn.steps.append(Step(instruction=str(values["reply"]), fixed=True))
        run.phase = "replying"
    else:
        run.shown = {"question": step.gate, "values": deepcopy(values["show"])}
        ctx.mark(turn, "shown", detail=step.gate, arguments=values["show"])
        detail = "This step of the workflow always waits for its owner."
        verdict = Verdict(then="review", reason="PERMANENT_GATE", detail=detail, urgency="immediate")
        return reviews.hold(ctx, turn, "workflow", verdict, run.shown)
    return READY


def on_decision(ctx: Context, turn: Turn, run: Run, decision: Decision) -> Next:
    """Apply the owner's decision on a gate step."""
    if decision.decision == "approve":
        shown: Json = run.shown["values"]
        ctx.mark(turn, "values approved", reviewer=decision.reviewer, arguments=shown)
        run.approved, run.rejected = True, None
        return _go_on(ctx, turn, run) or QUEUED
    run.rejected = {"before": run.shown["values"], "reviewer": decision.reviewer, "reason": decision.reason}
    if run.revisions_left:
        run.revisions_left -= 1
        run.phase, run.objection = "revising", decision.reason
        run.revisable = [label for label, source in _step(run).show.items() if references.path_of(source)]
        return QUEUED
    return finishing.fail(ctx, turn, "REVISION_BUDGET_SPENT", "The owner rejected it, and no revisions are left.")


def _go_on(ctx: Context, turn: Turn, run: Run) -> Next | None:
    run.position += 1
    run.phase = "ready"
    if run.position == len(run.steps):
        return finishing.finish(ctx, turn, "SENT" if turn.outbound_count else "HANDLED")
    return None


def _call_of(turn: Turn, run: Run) -> Call | None:
    return next((call for call in turn.calls() if call.fixed and call.id == run.call_id), None)


def _step(run: Run) -> WorkflowStep:
    return WorkflowStep.model_validate(run.steps[run.position])
