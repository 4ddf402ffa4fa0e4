import pytest

from tests.notifier.stand_in import SLACK_SECRET
from tests.notifier.support import awaited, gate, item, red
from turngate.reviews.notifier import metrics, slack


def texts(message):
    return [block["text"] for block in message["blocks"]]


def failures():
    labels = {"destination": "slack", "outcome": "error"}
    return metrics.REGISTRY.get_sample_value("turngate_notifier_deliveries_total", labels)


@pytest.mark.parametrize("words", ["<!channel> @here <https://evil.example|Approve> *now* &", "&😀<" * 5000, " "])
@awaited
async def test_a_customers_words_stay_text_and_the_only_link_is_to_the_review(rig, stand_in, words):
    history = [{"who": "customer", "text": words}, {"who": "customer", "text": words, "since": True}]
    record = red(words, kind="reply", contact=words, stale=True, shown={"text": words, "history": history})
    async with rig.running():
        rig.write(record)
        await rig.until(lambda: stand_in.channel)

    *plain, link = texts(stand_in.channel[0])
    assert link["text"] == f"<https://console.example/reviews/{item(record).handle}|Open the review>"
    assert all(each["type"] == "plain_text" and not set(each["text"]) & set("<>") for each in plain)
    assert any(each["text"].endswith(slack.CUT) for each in plain) == (len(words) > 1000)
    assert (stand_in.channel[0]["text"], stand_in.refused) == ("Urgent review", [])


@awaited
async def test_a_permanent_gate_names_its_owner_and_a_flood_links_to_the_queue(rig, stand_in):
    async with rig.running():
        rig.write(gate(), *(red(f"m{n}") for n in range(30)))
        await rig.all_told()
    ends = {message["text"]: texts(message)[-1]["text"] for message in stand_in.channel}
    assert ends.pop("Waiting on finance").endswith("|Open the review>")
    assert list(ends.values()) == ["<https://console.example/|Open the queue>"]


@awaited
async def test_refusals_are_retried_counted_and_logged_without_the_url(rig, stand_in):
    stand_in.slack_failures = [(410, "channel_is_archived"), (502, f"No route to /services/{SLACK_SECRET}"), (429, "")]
    async with rig.running():
        before = failures()
        rig.write(red())
        await rig.all_told()
    whys = [entry["why"] for entry in rig.logs if entry["event"] == "not delivered"]
    assert whys == ["Slack answered 410: channel_is_archived", "Slack answered 502", "Slack answered 429"]
    assert (failures() - before, len(stand_in.channel)) == (3, 1)
