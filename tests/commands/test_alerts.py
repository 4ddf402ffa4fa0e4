from tests.commands.support import pipeline_of
from tests.support.records import PHONE, message

CRISIS = {"at": "inbound", "when": 'turn.text.contains("go on")', "then": "alert", "reason": "SELF_HARM"}


def test_an_alert_holds_no_turn_and_is_acknowledged_from_a_terminal(broker, tmp_path):
    with pipeline_of(broker, tmp_path, rules=[CRISIS]) as pipeline:
        pipeline.publish(message("m1", "I can't go on"), message("m2", "I really can't go on"))
        pipeline.start()
        pipeline.wait_for_ends("m1", "m2")
        assert pipeline.outputs.endings == ["m1 HANDLED", "m2 HANDLED"]

        story = pipeline.ask("trace", PHONE).out
        assert "opened the alert m1/1" in story and "held for review" not in story

        (line,) = pipeline.ask("review", "list", "--kind", "alert").out.splitlines()
        assert line.endswith("m1/1  SELF_HARM  [urgent]  [repeated]  I really can't go on")
        assert pipeline.ask("review", "show", "m1/1").out.startswith("A customer needs a person")
        refused = pipeline.ask("review", "reject", "m1/1")
        assert (refused.status, "nothing to reject" in refused.err) == (1, True)

        done = pipeline.ask("review", "approve", "m1/1", "--reviewer", "nurse")
        assert (done.status, done.out.startswith("m1/1 is acknowledged.\nIt had happened again")) == (0, True)
        assert "already acknowledged by nurse" in pipeline.ask("review", "approve", "m1/1").out
        assert pipeline.outputs.texts == []
