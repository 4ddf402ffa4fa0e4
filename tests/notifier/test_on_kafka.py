import subprocess
import sys
from urllib.request import urlopen

from tests.console.support import terminate_again_and_again
from tests.notifier.stand_in import TOKEN
from tests.notifier.support import ACME_DESK, FINANCE, FRONT_DESK, NO, REVIEWERS, STRANGER, YES
from tests.support.broker import free_port
from tests.support.records import message, task
from tests.support.world import DEFAULT_REPLY, calls


def start_notifier(cluster, stand_in, **settings):
    log = cluster.folder / "notifier.log"
    environment = cluster.environment | stand_in.environment | settings
    with log.open("w") as file:
        command = [sys.executable, "-m", "turngate", "notifier", "--policy", cluster.policy]
        process = subprocess.Popen(command, env=environment, stdout=file, stderr=file)
    process.log = log
    cluster.workers.append(process)
    return process


def announcements(notifier):
    return notifier.log.read_text().count('"announced"')


def test_a_red_action_that_opened_while_the_notifier_was_down_is_announced_and_runs_once(cluster, world, stand_in):
    world.write_policy(cluster.policy, tools={"refund": {"risk": "red"}}, reviewers=REVIEWERS)
    world.model = {"m1": [calls("refund", amount=40), "Thanks for waiting."]}
    cluster.create_topics()
    cluster.start()
    cluster.publish(message("m1", "Refund my order"))
    cluster.wait_for(lambda: cluster.outputs["review"])
    cluster.publish(message("other", contact="+12025550144"))
    cluster.wait_for(lambda: DEFAULT_REPLY in cluster.outputs.texts)

    stand_in.hook_status = lambda event: 503
    notifier = start_notifier(cluster, stand_in, TURNGATE_METRICS_PORT=str(port := free_port()))
    cluster.wait_for(lambda: announcements(notifier) == 3 and stand_in.refused_hooks)
    with urlopen(f"http://127.0.0.1:{port}/metrics") as page:
        metrics = page.read().decode()
    assert 'turngate_notifier_owed_reviews{destination="webhook"} 1.0' in metrics
    assert 'turngate_notifier_deliveries_total{destination="slack",outcome="ok"} 1.0' in metrics
    assert terminate_again_and_again(notifier) == 0
    cluster.workers.remove(notifier)
    logs = notifier.log.read_text()
    (announcement,) = stand_in.chats[FRONT_DESK]
    assert "Refund my order" in announcement["text"]

    stand_in.hook_status = lambda event: 204
    notifier = start_notifier(cluster, stand_in)
    query = stand_in.press(STRANGER, announcement, YES)
    cluster.wait_for(lambda: stand_in.hooks and query in stand_in.answered and not stand_in.updates)
    assert (cluster.outputs.reviews, world.called("refund")) == (["m1/1 action open"], [])

    stand_in.press(FRONT_DESK, announcement, YES)
    stand_in.press(FRONT_DESK, announcement, YES)
    cluster.wait_for(lambda: len(stand_in.chats[FRONT_DESK]) >= 3)
    outputs = cluster.wait_for_audits(2)
    cluster.stop(notifier)

    assert [call.body for call in world.called("refund")] == [{"amount": 40}]
    assert (outputs["review"][-1]["status"], outputs["review"][-1]["reviewer"]) == ("approved", "front-desk")
    assert sorted(stand_in.texts(FRONT_DESK)[1:]) == [
        "m1/1 is approved.",
        "m1/1 was already approved by front-desk. Nothing changed.",
    ]
    assert [len(stand_in.chats[FINANCE]), len(stand_in.chats[ACME_DESK]), len(stand_in.hooks)] == [1, 0, 1]
    logs += notifier.log.read_text()
    assert not any(text in logs for text in (TOKEN, "Refund my order", "Traceback", '"error"'))
    assert 429 not in stand_in.refused


def test_an_owner_rejects_a_gate_with_a_reason_and_approves_the_revision(cluster, world, stand_in):
    amount = {"amount": "$data.amount"}
    steps = [{"gate": "Pay this invoice?", "show": amount}, {"tool": "pay", "arguments": amount}]
    workflows = {"pay_invoice": {"owner": "finance", "steps": steps}}
    world.write_policy(cluster.policy, tools={"pay": {"risk": "red"}}, workflows=workflows, reviewers=REVIEWERS)
    world.model = {"reviser t1": [calls("revise", values={"amount": 90})]}
    cluster.create_topics()
    cluster.start()
    start_notifier(cluster, stand_in)
    chat = stand_in.chats[FINANCE]

    def gates():
        return [each for each in chat if each["text"].startswith("Waiting on you")]

    cluster.publish(task("t1", "pay_invoice", data={"amount": 900}))
    cluster.wait_for(gates)
    stand_in.press(FINANCE, gates()[0], NO)
    cluster.wait_for(lambda: len(chat) == 2)
    stand_in.write(FINANCE, "One zero too many", reply_to=chat[1])
    cluster.wait_for(lambda: len(gates()) == 2)
    stand_in.press(FINANCE, gates()[1], YES)
    cluster.wait_for_audits(1)

    assert '"amount": 90\n' in gates()[1]["text"]
    assert "One zero too many" in str(world.prompts["reviser t1"][0].body)
    assert [call.body for call in world.called("pay")] == [{"amount": 90}]
    assert stand_in.chats[FRONT_DESK] == []


def test_a_campaign_of_red_drafts_becomes_one_summary(cluster, world, stand_in):
    world.write_policy(
        cluster.policy, tasks={"offer": {"risk": "red", "purpose": "transactional"}}, reviewers=REVIEWERS
    )
    cluster.create_topics()
    cluster.start()
    cluster.publish(*[task(f"t{n}", "offer", contact=f"customer-{n}") for n in range(200)])
    cluster.wait_for(lambda: len(cluster.outputs["review"]) == 200)

    notifier = start_notifier(cluster, stand_in)
    cluster.wait_for(lambda: announcements(notifier) == 4)
    cluster.stop(notifier)

    assert ["200 × default, APPROVAL_REQUIRED" in text for text in stand_in.texts(FRONT_DESK)] == [True]
    assert [hook["event"]["data"]["count"] for hook in stand_in.hooks] == [200]
    assert stand_in.chats[ACME_DESK] == []


def test_a_refused_token_stops_the_command_with_a_plain_error(cluster, world, stand_in):
    world.write_policy(cluster.policy, reviewers=REVIEWERS)
    cluster.environment |= stand_in.environment | {"TURNGATE_TELEGRAM_TOKEN": "4242:revoked"}
    done = cluster.command("notifier", "--policy", cluster.policy)
    assert done.returncode == 1
    assert done.stderr == "TURNGATE_TELEGRAM_TOKEN was refused. Telegram answered 401: Unauthorized\n"


def test_a_reviewer_who_is_added_to_the_policy_is_told_with_no_restart(cluster, world, stand_in):
    staff = {name: each for name, each in REVIEWERS.items() if each["telegram_id"] != FINANCE}
    world.write_policy(cluster.policy, replies={"risk": "red"}, reviewers=staff)
    cluster.create_topics(partitions=1)
    cluster.start()
    notifier = start_notifier(cluster, stand_in)
    cluster.publish(message("m1"))
    cluster.wait_for(lambda: announcements(notifier) == 3)
    assert not stand_in.chats[FINANCE]

    world.write_policy(cluster.policy, replies={"risk": "red"}, reviewers=REVIEWERS)
    cluster.wait_for(lambda: stand_in.chats[FINANCE])
