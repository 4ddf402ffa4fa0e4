"""`turngate review`."""

import asyncio
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from turngate.cli.failures import kafka

app = typer.Typer(help="List and decide reviews from a terminal.", no_args_is_help=True)

ReviewName = Annotated[str, Argument(metavar="REVIEW", help="A handle or its start, or a review id such as m1/1.")]
ReviewerName = Annotated[str | None, Option(metavar="NAME", help="Who decides.  [default: your user name]")]
RecordsAsJson = Annotated[bool, Option("--json", help="Print each review's record, with its handle, as a JSON line.")]


@app.command("list")
def list_reviews(
    tenant: str | None = None,
    kind: Annotated[Literal["reply", "action", "turn", "workflow", "outcome", "alert"] | None, Option()] = None,
    reason: Annotated[str | None, Option(help="Such as APPROVAL_REQUIRED.")] = None,
    search: Annotated[str | None, Option(help="A phone number, or words that the review has.")] = None,
    as_json: RecordsAsJson = False,
) -> None:
    """List the open reviews: urgent first, then oldest."""
    from turngate.reviews import terminal
    from turngate.reviews.console.ranking import Filter

    with kafka() as settings:
        asyncio.run(terminal.list_open(settings, Filter(tenant, kind, reason, q=search), as_json))


@app.command("show")
def show_review(review: ReviewName, as_json: RecordsAsJson = False) -> None:
    """Show all that a review holds."""
    from turngate.reviews import terminal

    with kafka() as settings:
        asyncio.run(terminal.show(settings, review, as_json))


@app.command()
def approve(review: ReviewName, reviewer: ReviewerName = None) -> None:
    """Approve a review. For an outcome review, this says that it happened; an alert is acknowledged."""
    _decide(review, reviewer, "approve")


@app.command()
def reject(
    review: ReviewName,
    reason: Annotated[str | None, Option(help="The agent is told. A workflow review needs one.")] = None,
    reviewer: ReviewerName = None,
) -> None:
    """Reject a review. For an outcome review, this says that it did not happen."""
    _decide(review, reviewer, "reject", reason=reason)


@app.command()
def edit(
    review: ReviewName,
    text: Annotated[str | None, Option(help="For a reply: what to send instead.")] = None,
    arguments: Annotated[str | None, Option(metavar="JSON", help="For an action: all of its arguments.")] = None,
    strict: Annotated[bool, Option("--strict", help="Refuse an edit that a gate would hold for review.")] = False,
    confirm: Annotated[
        list[str] | None, Option(metavar="REASON", help="As --strict, but let this reason pass. Can be repeated.")
    ] = None,
    reviewer: ReviewerName = None,
) -> None:
    """Approve a reply or an action with changes, if they pass the same gates."""
    _decide(review, reviewer, "edit", confirm or ([] if strict else None), text=text, arguments=arguments)


def _decide(
    review: str, reviewer: str | None, decision: str, confirms: list[str] | None = None, **given: str | None
) -> None:
    from turngate.reviews import terminal

    with kafka() as settings:
        status = asyncio.run(terminal.decide(settings, review, reviewer, decision, confirms, **given))
    raise typer.Exit(status)
