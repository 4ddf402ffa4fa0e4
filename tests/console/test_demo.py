import signal

from tests.console.support import Visitor, running, terminate_again_and_again


def test_the_demos_decisions_run_through_the_pipeline(tmp_path):
    with running(tmp_path / "demo.log", "demo", "--console") as demo:
        visitor = Visitor(demo.url)
        rows = {
            kind: visitor.open(f"/?kind={kind}").rows for kind in ("reply", "action", "turn", "workflow", "outcome")
        }
        assert all(rows.values()) and "scripted" in visitor.open().text

        assert "doesn't allow" in visitor.decide(rows["action"][0], "edit", **{"argument/amount": "900"}).text
        visitor.decide(rows["action"][0], "edit", **{"argument/amount": "80"})
        demo.wait_for(r"refund\(.*amount: 80.*\)\n.*has been refunded")
        visitor.decide(rows["outcome"][0], "reject")
        demo.wait_for("couldn't book")
        revised = visitor.decide(rows["workflow"][0], "reject", reason="It is 1150.")
        visitor.decide(visitor.open("/?kind=workflow").rows[0], "approve")
        demo.wait_for(r"pay\(.*amount: 1150\)")

        assert "rejected by front-desk" in revised.text
        demo.process.send_signal(signal.SIGINT)
        assert demo.process.wait(30) == 0


def test_sigterm_sent_again_and_again_still_ends_in_a_clean_exit(tmp_path):
    with running(tmp_path / "demo.log", "demo", "--console") as demo:
        demo.wait_for("The console is at")
        assert terminate_again_and_again(demo.process) == 0
