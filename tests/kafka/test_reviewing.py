import getpass
import json
from concurrent.futures import ThreadPoolExecutor

from tests.console.support import REVIEWERS, Visitor, console_of
from tests.support.records import message
from tests.support.world import calls

REFUND = {"refund": {"risk": "red", "proves": ["refund"], "scope": "args.amount <= 100"}}
SCRIPT = [calls("refund", amount=20), "Your refund has been issued."]


def test_a_review_outlives_every_process_and_its_action_runs_once(cluster, world):
    world.write_policy(cluster.policy, tools=REFUND, reviewers=REVIEWERS)
    world.model = {"m1": SCRIPT}
    cluster.create_topics(partitions=1)
    every_stage = cluster.start()
    cluster.publish(message("m1"))
    with console_of(cluster) as console:
        cluster.wait_for(lambda: cluster.outputs["review"])
        visitor = Visitor(console.url).sign_in("finance")
        cluster.wait_for(lambda: visitor.open().rows)
        page = visitor.open(f"/reviews/{visitor.open().rows[0]}")
    cluster.kill(every_stage)

    cluster.start()
    with console_of(cluster, "new-console") as console:
        visitor.url = console.url
        assert visitor.submit(page, decision="approve").status in (200, 202)  # 202 while the stages are starting.
        outputs = cluster.wait_for_audits(1)
        assert "already approved by finance" in visitor.submit(page, decision="approve").text
        console.process.terminate()
        assert console.process.wait(30) == 0

    assert [request.body for request in world.called("refund")] == [{"amount": 20}]
    assert (outputs.reviews, outputs.endings) == (["m1/1 action open", "m1/1 action approved"], ["m1 SENT"])


def test_with_the_worker_stopped_two_reviewers_on_two_replicas_are_told_which_decision_wins(cluster, world):
    world.write_policy(cluster.policy, tools=REFUND, reviewers=REVIEWERS)
    world.model = {"m1": SCRIPT, "m2": [calls("refund", amount=30), "Sorry about that."]}
    cluster.create_topics(partitions=1)
    worker = cluster.start()
    cluster.publish(message("m1", contact="first"), message("m2", contact="second"))
    with console_of(cluster, "one") as one, console_of(cluster, "two") as two, ThreadPoolExecutor() as pool:
        desk, finance = Visitor(one.url).sign_in("front-desk"), Visitor(two.url).sign_in("finance")
        cluster.wait_for(lambda: len(desk.open().rows) == len(finance.open().rows) == 2)
        (handle,) = desk.open("/?q=first").rows
        seen_before = finance.open(f"/reviews/{handle}")
        cluster.stop(worker)

        edit = pool.submit(desk.decide, handle, "edit", **{"argument/amount": "40"})
        cluster.wait_for(lambda: "front-desk's edit is waiting" in finance.open().text)
        late = finance.submit(seen_before, decision="reject")
        assert (late.status, "It is waiting, and will win" in late.text) == (409, True)
        result = finance.submit(finance.open(finance.open().link("/reject")), reason="Wrong list.")
        assert all(words in result.text for words in ("Rejected 0 of 2", "1 had another decision waiting", "1 stored"))
        assert "front-desk's edit is stored, and not yet applied" in cluster.command("review", "show", handle).stdout

        cluster.start()
        cluster.wait_for(lambda: "succeeded" in desk.open(result.path).text)
        cluster.wait_for(lambda: "Rejected 1 of 2 1 had been closed first" in desk.open(result.path).text)
        assert edit.result().status in (200, 202)

    assert [request.body for request in world.called("refund")] == [{"amount": 40}]


def test_reviews_are_listed_shown_and_decided_from_a_terminal(cluster, world):
    rule = {"at": "action", "when": "args.amount > 25", "then": "review", "reason": "OVER_25"}
    world.write_policy(cluster.policy, tools=REFUND, replies={"risk": "yellow"}, rules=[rule])
    world.model = {"r1": SCRIPT}
    cluster.create_topics(partitions=1)
    cluster.start()
    cluster.publish(message("m1", contact="a"), message("m1", contact="b"), message("r1", "\x1b[2J\nPay", contact="c"))
    cluster.wait_for(lambda: len(cluster.outputs["review"]) == 3)

    def review(*arguments):
        done = cluster.command("review", *arguments)
        assert "Traceback" not in done.stderr
        return done.returncode, done.stdout + done.stderr

    listed = [json.loads(line) for line in review("list", "--json")[1].splitlines()]
    assert [record["kind"] for record in listed] == ["action", "reply", "reply"]
    assert (
        review("list", "--kind", "action", "--search", "PAY")[1]
        .splitlines()[0]
        .endswith("[urgent]  refund(amount: 20)")
    )
    assert "\\x1b[2J\\nPay" in review("show", "r1/1")[1]
    status, said = review("edit", "r1/1", "--arguments", '{"amount": 900}')
    assert (status, "still open" in said and "OUT_OF_SCOPE" in said) == (1, True)
    edit = ("edit", "r1/1", "--arguments", '{"amount": 30}')
    assert "add --confirm OVER_25" in review(*edit, "--strict")[1]
    assert review(*edit, "--confirm", "OVER_25") == (0, "r1/1 is approved.\n")
    handle = listed[1]["handle"]
    assert review("reject", handle[:8], "--reason", "No.", "--reviewer", "finance") == (0, "m1/1 is rejected.\n")
    assert review("approve", handle) == (1, "m1/1 was already rejected by finance. Nothing changed.\n")
    status, said = review("approve", "m1/1")
    assert (status, "fits 2 reviews" in said) == (1, True)

    outputs = cluster.wait_for_audits(1)
    assert [request.body for request in world.called("refund")] == [{"amount": 30}]
    assert {record["reviewer"] for record in outputs["review"]} == {None, "finance", getpass.getuser()}
