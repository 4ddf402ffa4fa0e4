import pytest
from playwright.sync_api import expect

from tests.console.browsing import NO_SCRIPT, PHONE_SIZE, press, settled, shows, sign_in, unfold
from tests.console.proxy import tls_proxy
from tests.console.support import HOSTILE, REVIEWERS, Visitor, console_of
from tests.support.broker import free_port
from tests.support.records import PHONE, message
from turngate.reviews.console import lists


def test_a_reviewer_signs_in_behind_a_tls_proxy_and_edits_a_draft_which_then_leaves(visit, cluster, world):
    gates = {"banned_phrases": {"phrases": ["guaranteed results"]}}
    tenants = {"acme": {}, "globex": {}}
    world.write_policy(cluster.policy, replies={"risk": "yellow"}, gates=gates, tenants=tenants, reviewers=REVIEWERS)
    cluster.create_topics(partitions=1)
    cluster.start()
    port = free_port()
    settings = {"TURNGATE_CONSOLE_FORWARDED_FROM": "127.0.0.1", "TURNGATE_METRICS_PORT": str(port)}
    with console_of(cluster, **settings) as console, tls_proxy(console.url, cluster.folder) as url:
        page = visit(url, ignore_https_errors=True)
        assert page.url == f"{url}/"
        assert {each["name"] for each in page.context.cookies() if each["secure"]} >= {"turngate_session"}
        expect(page.get_by_text("Nothing is waiting")).to_be_visible()
        page.mouse.move(0, 0)
        cluster.publish(message("m1", HOSTILE, tenant="globex"))
        page.get_by_role("link", name="How can I help").click()
        expect(page.locator(".chat p")).to_have_text(HOSTILE)
        assert page.evaluate("window.hacked") is None

        outsider = visit(page.url, "acme-desk", ignore_https_errors=True)
        expect(outsider.get_by_text("There is no such review")).to_be_visible()
        outsider.get_by_role("link", name="Back to the queue").click()
        expect(outsider.get_by_text("Nothing is waiting")).to_be_visible()

        settled(page)
        page.keyboard.press("e")
        editor = page.get_by_label("Text to send")
        editor.fill("Ask us about guaranteed results.")
        page.keyboard.press("Control+Enter")
        expect(page.get_by_text("It has a banned phrase")).to_be_visible()
        expect(editor).to_have_value("Ask us about guaranteed results.")
        settled(page)
        editor.clear()
        editor.press_sequentially("We are here.\nAsk away.")
        page.get_by_role("button", name="Approve the edit").click()
        expect(page.locator("#receipt.good")).to_contain_text("edited by front-desk. The message was sent.")

        metrics = Visitor(f"http://127.0.0.1:{port}").open("/metrics").html
        assert 'turngate_console_sign_ins_total{result="ok"} 2.0' in metrics
        assert 'turngate_console_decisions_total{decision="edit",result="refused"} 1.0' in metrics
        assert "turngate_open_reviews" not in metrics and page.goto(f"{url}/metrics").status == 404

    outputs = cluster.wait_for_audits(1)
    assert (outputs.texts, outputs.endings) == (["We are here.\nAsk away."], ["m1 SENT"])


def test_a_held_key_or_a_second_press_does_not_approve_the_next_review(visit, console):
    first, second = console.add(2), console.add(1)
    page = visit(f"{console.url}/reviews/{first}")
    settled(page)
    page.keyboard.press("Control+a")
    # Timers stand still from here, so that the next page stays as it is when it has just appeared.
    page.clock.install(time=0)
    page.clock.pause_at(60)
    for _ in range(5):
        page.keyboard.down("a")
    assert not console.decisions

    with page.expect_navigation(url=f"**/reviews/{second}?*"):
        page.keyboard.up("a")
    page.keyboard.press("a")
    page.get_by_role("button", name="Approve").click()
    page.keyboard.down("a")
    page.reload()
    page.clock.run_for(1000)
    settled(page)
    page.keyboard.down("a")
    page.keyboard.up("a")
    page.keyboard.press("r")
    page.get_by_label("Reason").press_sequentially("a rare error")
    with page.expect_navigation():
        page.keyboard.press("Enter")

    assert [(each.decision, each.reason) for each in console.decisions] == [
        ("approve", None),
        ("reject", "a rare error"),
    ]


def test_live_updates_move_nothing_under_the_pointer_and_disturb_no_typing(visit, console):
    handle = console.add(shown={"text": "The first draft."})
    page = visit(console.url)
    rows = page.locator(".rows a")
    rows.hover()
    console.add(urgency="immediate")
    expect(page.get_by_text("The list has changed")).to_be_visible()
    expect(rows).to_have_count(1)
    page.mouse.move(0, 0)
    expect(rows).to_have_count(2)

    rows.last.click()
    settled(page)
    page.keyboard.press("e")
    editor = page.get_by_label("Text to send")
    editor.fill("Half a thou")
    place = editor.bounding_box()
    console.change(handle, status="rejected", reviewer="finance")
    expect(page.get_by_text("has now been rejected by finance")).to_be_visible()
    page.keyboard.type("ght")
    assert (editor.input_value(), editor.bounding_box()) == ("Half a thought", place)


def test_it_works_on_a_phone_without_javascript(visit, console):
    console.add(contact="x" * 200, shown={"text": "y" * 300, "history": [{"who": "customer", "text": "z" * 300}]})
    page = visit(console.url, java_script_enabled=False, viewport={"width": 320, "height": 640})
    widths = [page.evaluate("document.documentElement.scrollWidth")]
    page.locator(".rows a").click()
    page.get_by_text("Edit E").click()
    widths.append(page.evaluate("document.documentElement.scrollWidth"))
    page.get_by_label("Text to send").fill("Shorter.")
    page.get_by_role("button", name="Approve the edit").click()

    expect(page.get_by_text("approved by front-desk")).to_be_visible()
    assert (widths, [decision.text for decision in console.decisions]) == ([320, 320], ["Shorter."])


def test_a_reviewer_moves_down_the_list_past_a_colleague_and_comes_back_to_the_same_page(visit, console, monkeypatch):
    monkeypatch.setattr(lists, "PAGE_SIZE", 3)
    handles = [console.add(20 - number, tenant="acme") for number in range(8)]
    visit(f"{console.url}/reviews/{handles[5]}", "finance", **NO_SCRIPT)
    page = visit(f"{console.url}/?tenant=acme&page=2")
    page.locator(".rows a").first.click()
    with page.expect_navigation(url=f"**/{handles[4]}?*"):
        page.get_by_role("link", name="Skip").click()
    press(page, "Approve")
    assert handles[6] in page.url
    page.get_by_role("link", name="← Queue").click()
    expect(page).to_have_url(f"{console.url}/?tenant=acme&page=2#r{handles[6]}")
    expect(page.locator(f"#r{handles[6]}")).to_be_in_viewport()


def test_on_a_phone_the_banner_covers_nothing_that_matters_and_its_reload_keeps_the_typing(visit, console):
    handle = console.add(tenant="acme-dental", reason="UNSOURCED_FACT", shown={"text": "Whitening costs $190."})
    page = visit(f"{console.url}/?reason=UNSOURCED_FACT", **PHONE_SIZE)
    widths = {name: page.get_by_label(name).bounding_box()["width"] for name in ("Tenant", "Kind", "Reason")}
    assert min(widths.values()) > 150 and widths["Reason"] > 340
    expect(page.locator(".rows time")).to_contain_text("UTC", use_inner_text=True)
    page.locator(".rows a").click()
    unfold(page, "Edit")
    page.get_by_label("Text to send").fill("Half a thought")
    said = {"who": "customer", "text": "Never mind.", "since": True}
    console.change(handle, stale=True, shown={"text": "Whitening costs $190.", "history": [said]})
    banner = page.get_by_role("link", name="Someone has written since")
    assert banner.bounding_box()["y"] > 400
    banner.click()

    expect(page.locator("#since").get_by_text("Never mind.")).to_be_in_viewport()
    expect(page.get_by_label("Text to send")).to_have_value("Half a thought")
    press(page, "Approve the edit")
    assert page.locator("#receipt a").evaluate("link => link.scrollWidth <= link.clientWidth && link.clientWidth > 300")
    assert page.evaluate("[sessionStorage.length, document.documentElement.scrollWidth]") == [0, 390]


@pytest.mark.parametrize("options", [{}, NO_SCRIPT], ids=["script", "no script"])
def test_another_tabs_sign_out_or_sign_in_loses_no_typing_and_decides_nothing(visit, console, options):
    page = visit(f"{console.url}/reviews/{console.add()}", **options)
    unfold(page, "Edit")
    page.get_by_label("Text to send").fill("My own\nwords.")
    other = page.context.new_page()
    other.goto(console.url)
    other.get_by_role("button", name="Sign out").click()
    expect(other.get_by_label("Your token")).to_be_visible()
    press(page, "Approve the edit")
    sign_in(page)
    shows(page, "You had been signed out, so nothing was decided")

    other.goto(console.url)
    other.get_by_role("button", name="Sign out").click()
    sign_in(other, "finance")
    press(page, "Approve the edit")
    shows(page, "opened as front-desk, and finance has signed in since")
    assert not console.decisions
    press(page, "Approve the edit")
    assert [(each.reviewer, each.text) for each in console.decisions] == [("finance", "My own\nwords.")]


def test_a_row_is_found_by_its_number_and_says_what_is_asked_and_why_in_plain_words(visit, console):
    console.add()
    console.add(
        contact=PHONE, kind="outcome", reason="OUTCOME_UNKNOWN", shown={"tool": "book", "arguments": {"day": 2}}
    )
    page = visit(console.url, **NO_SCRIPT)
    page.get_by_role("searchbox").fill("(202) 555-0143")
    page.keyboard.press("Enter")
    shows(page, "1 open", "Did the call to book go through? Day: 2", "It is not certain", "If nobody answers: Nothing")
    assert "OUTCOME_UNKNOWN" not in page.inner_text("body")
