import json
from datetime import UTC, datetime

import pytest

from tests.commands.support import command, pipeline_of
from tests.support.records import TEMPLATES, event, message
from tests.support.world import Http, calls

DOWN = Http(400, {"error": "no such model"})
BOOKER, LEAVER, TWICE, TAKEN = (f"+1202555010{number}" for number in range(4))


@pytest.fixture(scope="module")
def pipeline(broker, tmp_path_factory):
    policy = {"tools": {"book": {"risk": "green", "proves": "booking"}, "refund": {"risk": "red"}}}
    with pipeline_of(broker, tmp_path_factory.mktemp("dead-letters"), **policy) as pipeline:
        pipeline.world.model = {
            "book": [calls("book", day="Friday"), DOWN, "You're booked for Friday."],
            "leave": [DOWN, "Hello again."],
            "twice": [DOWN, DOWN, calls("refund")],
        }
        pipeline.publish(
            message("book", contact=BOOKER), message("leave", contact=LEAVER), message("twice", contact=TWICE)
        )
        pipeline.start()
        pipeline.wait_for_ends("book", "leave", "twice")
        pipeline.between = datetime.now(UTC).isoformat()
        pipeline.publish(
            b"\x1b[2J\xff not JSON",
            event("contact", "large-1", contact=TAKEN, tenant="acme", attributes={"a": "x" * 60_000}),
            event("contact", "large-2", contact=TAKEN, tenant="acme", attributes={"b": "x" * 60_000}),
            event("contact", "large-3", contact=TAKEN, tenant="acme", attributes={"c": "x" * 60_000}),
            event("conversation", contact=TAKEN, takeover=True),
            message("taken", "\x1b[2J", contact=TAKEN),
        )
        pipeline.wait_for(lambda: len(pipeline.outputs["dead-letter"]) == 6)
        yield pipeline


def listed(pipeline, *filters):
    return pipeline.ask("dead-letter", "list", "--json", *filters).records


def turns(pipeline, *filters):
    return {record["turn"] for record in listed(pipeline, *filters)}


def redrives(pipeline):
    return [json.loads(line) for line in pipeline.command("tail", "bulk").stdout.splitlines()]


def test_each_filter_narrows_the_list(pipeline):
    assert turns(pipeline, "--since", "1h") == {"book", "leave", "twice", "taken", "large-3", None}
    assert turns(pipeline, "--reason", "too_large", "--reason", "HUMAN_TAKEOVER") == {"large-3", "taken"}
    assert turns(pipeline, "--until", pipeline.between) == {"book", "leave", "twice"}
    assert turns(pipeline, "--since", pipeline.between, "--tenant", "default") == {"taken"}
    assert turns(pipeline, "--contact", "202-555-0103") == {"taken", "large-3"}
    assert pipeline.ask("dead-letter", "list", "--until", "1h").out == "No dead letter fits that filter.\n"


def test_a_letter_is_shown_by_the_handle_in_the_list_with_its_bytes_as_text(pipeline):
    line = pipeline.ask("dead-letter", "list", "--reason", "MALFORMED_EVENT").out
    shown = pipeline.ask("dead-letter", "show", line.split()[0]).out

    assert r"\x1b[2J\xff not JSON" in shown and "\x1b" not in shown
    assert "There is no dead letter zzzz" in pipeline.ask("dead-letter", "show", "zzzz").err
    assert "at least 4 characters" in pipeline.ask("dead-letter", "redrive", "").err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "Say which to redrive"),
        (["--dry-run"], "Say which to redrive"),
        (["abcd", "--all"], "Say which to redrive"),
        (["--since", "1h", "--contact", ""], "--contact is empty"),
        (["--since", ""], "--since takes a time"),
        (["--until", "2026-03-04T08:00:00"], "--until takes a time with its offset"),
        (["--since", "99999999999d"], "--since takes a time"),
        (["--since", "1h", "--until", "2h"], "--since must be before --until"),
    ],
)
def test_a_redrive_that_is_not_clear_about_which_is_refused(broker, arguments, said):
    done = command("dead-letter", "redrive", *arguments, environment={"TURNGATE_BOOTSTRAP_SERVERS": broker})

    assert (done.status, said in done.err) == (1, True), done.err


def test_a_dry_run_and_letters_with_no_turn_publish_nothing(pipeline):
    before = redrives(pipeline)

    dry = pipeline.ask("dead-letter", "redrive", "--since", pipeline.between, "--dry-run")
    none = pipeline.ask("dead-letter", "redrive", "--reason", "TOO_LARGE", "--reason", "MALFORMED_EVENT")

    assert (dry.status, dry.out.splitlines()[-1]) == (0, "Would redrive 1 of 3.")
    assert none.status == 1 and "could not be read" in none.out and "a contact event starts no turn" in none.out
    assert redrives(pipeline) == before


def test_a_turn_redriven_twice_is_answered_once_and_its_action_is_not_repeated(pipeline):
    (letter,) = listed(pipeline, "--contact", BOOKER)
    assert pipeline.ask("dead-letter", "redrive", letter["handle"][:8]).status == 0
    (published,) = (each for each in redrives(pipeline) if each["turn"] == "book")
    pipeline.wait_for_ends("book", attempts=2)
    again = pipeline.ask("dead-letter", "redrive", letter["handle"])
    # As from a colleague who had listed it before. The message behind it shows that it has been dealt with.
    pipeline.publish(published | {"id": "again"}, message("behind", contact=BOOKER), topic="bulk")
    pipeline.wait_for_ends("behind")

    assert (again.status, "superseded by attempt 2: SENT" in again.out) == (1, True)
    assert [each["text"] for each in pipeline.of("outbound", "book")] == [
        TEMPLATES.fallback,
        "You're booked for Friday.",
    ]
    assert [(each["attempt"], each["status"]) for each in pipeline.of("audit", "book")] == [(1, "FAILED"), (2, "SENT")]
    assert len(pipeline.world.called("book")) == 1
    story = pipeline.ask("trace", BOOKER, "book", "--json").records[0]
    assert [(each["attempt"], len(each["sent"]), each["dead_letter"]) for each in story["turns"]] == [
        (1, 1, letter["handle"]),
        (2, 1, None),
    ]


def test_a_stop_in_between_blocks_the_redrive(pipeline):
    pipeline.publish(message("stop", "STOP", contact=LEAVER))
    pipeline.wait_for_ends("stop")

    pipeline.ask("dead-letter", "redrive", "--contact", LEAVER)
    pipeline.wait_for_ends("leave", attempts=2)

    assert pipeline.of("audit", "leave")[1]["reason"] == "CONTACT_OPTED_OUT"
    assert (len(pipeline.of("outbound", "leave")), len(pipeline.world.prompts["leave"])) == (1, 1)


def test_only_a_turns_latest_letter_is_redriven_and_none_while_an_attempt_is_under_way(pipeline):
    pipeline.ask("dead-letter", "redrive", "--contact", TWICE)
    pipeline.wait_for_ends("twice", attempts=2)
    second = pipeline.ask("dead-letter", "redrive", "--contact", TWICE, "--json").records
    pipeline.wait_for(lambda: pipeline.of("review", "twice"))

    assert [(each["attempt"], each["redriven"]) for each in second] == [(1, False), (2, True)]
    assert (
        pipeline.ask("dead-letter", "list", "--contact", TWICE).out.count("[superseded by attempt 3: under way]") == 2
    )
    assert [each["text"] for each in pipeline.of("outbound", "twice")].count(TEMPLATES.fallback) == 1


def test_the_redrive_of_an_erased_contacts_turn_is_refused_where_the_operator_looks(pipeline):
    pipeline.publish(event("contact", contact=TAKEN, erase=True), message("after", "HELP", contact=TAKEN))
    pipeline.wait_for_ends("after")

    pipeline.ask("dead-letter", "redrive", "--reason", "HUMAN_TAKEOVER")
    pipeline.wait_for(lambda: "there is no record of what taken did" in pipeline.ask("trace", TAKEN, "taken").out)

    again = pipeline.ask("dead-letter", "redrive", "--contact", TAKEN, "--reason", "MALFORMED_EVENT")
    assert (again.status, "itself a redrive that was refused" in again.out) == (1, True)
    assert "taken" not in pipeline.world.prompts
