import time

import pytest

from streams.errors import UserError
from tests.console.support import ENVIRONMENT, TOKENS, StandIn, Visitor
from turngate.reviews.console import guard, sign_in, throttle
from turngate.reviews.console.sign_in import PROXY_ADDRESSES, PROXY_HEADER, choose

PROXY = {PROXY_HEADER: "X-Forwarded-User", PROXY_ADDRESSES: "127.0.0.1"}


@pytest.mark.parametrize(
    ("environment", "complaint"),
    [
        ({**ENVIRONMENT, "TOKEN_1": " "}, "TOKEN_1, the token of finance, is not set"),
        ({**ENVIRONMENT, "TOKEN_1": "short"}, "is shorter than 24"),
        ({**ENVIRONMENT, "TOKEN_1": ENVIRONMENT["TOKEN_0"]}, "finance and front-desk have the same token"),
        ({PROXY_HEADER: "X-User"}, "Set both"),
        ({**PROXY, PROXY_ADDRESSES: "the-proxy"}, PROXY_ADDRESSES),
        ({**PROXY, PROXY_ADDRESSES: "127.0.0.1, 0.0.0.0/0"}, "covers every address"),
    ],
)
def test_a_weak_sign_in_is_refused_at_start(reviewers, environment, complaint):
    with pytest.raises(UserError, match=complaint):
        choose(reviewers, "127.0.0.1", None, environment)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_with_no_sign_in_it_listens_only_on_loopback(host):
    with pytest.raises(UserError, match="only on loopback"):
        choose({}, host, None, {})


def test_a_name_cannot_be_chosen_once_there_is_sign_in(reviewers):
    with pytest.raises(UserError, match="--reviewer"):
        choose(reviewers, "127.0.0.1", "finance", ENVIRONMENT)


def test_with_no_sign_in_it_decides_under_the_local_name_and_answers_no_other_host():
    with StandIn().served(choose({}, "127.0.0.1", "finance", {})) as console:
        handle, visitor = console.add(owner="finance"), Visitor(console.url)
        hosts = ["localhost:8700", "[::1]:8700", "rebound.example:8700", "127.0.0.1.example"]
        assert [visitor.open(headers={"Host": host}).status for host in hosts] == [200, 200, 403, 403]
        visitor.decide(handle, "approve")
        assert [decision.reviewer for decision in console.decisions] == ["finance"]


def test_sign_in_returns_to_the_review_that_was_asked_for(console):
    handle, visitor = console.add(shown={"text": "A private draft."}), Visitor(console.url)
    form = visitor.open(f"/reviews/{handle}")
    wrong = visitor.submit(form, token="é" * 30)
    assert (wrong.status, "private" in form.html + wrong.html) == (403, False)

    page = visitor.submit(wrong, token=TOKENS["finance"])

    assert (page.path, "A private draft." in page.text) == (f"/reviews/{handle}", True)
    assert visitor.open("/sign-out", page.hidden).path == "/sign-in"
    assert visitor.open().path.startswith("/sign-in")


@pytest.mark.parametrize("target", ["//a.example", "https://a.example", "/\\a.example", "/\t/a.example", "/\n", ""])
def test_a_redirect_never_leaves_the_console(target):
    assert guard.redirect(target).headers["Location"] == "/"


def test_a_session_works_on_any_replica_until_it_expires_or_its_token_changes(console, desk, reviewers, monkeypatch):
    session = next(cookie.value for cookie in desk.cookies if cookie.name == sign_in.COOKIE)

    def is_accepted(value, **changed):
        with StandIn().served(choose(reviewers, "127.0.0.1", None, {**ENVIRONMENT, **changed})) as replica:
            return Visitor(replica.url, {"Cookie": f"{sign_in.COOKIE}={value}"}).open().path == "/"

    assert is_accepted(session, TOKEN_1="finance has a new token by now")
    assert not is_accepted(session, TOKEN_0="front-desk has a new token by now")
    assert not is_accepted(f"9{session}")
    later = time.time() + sign_in.SESSION_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert not is_accepted(session)


def test_the_session_cookie_is_hidden_from_scripts_and_kept_to_https_where_that_is_used(console):
    visitor = Visitor(console.url)
    over_tls = {"Origin": "https://reviews.example", "Sec-Fetch-Site": "same-origin"}
    visitor.submit(visitor.open("/sign-in"), over_tls, token=TOKENS["finance"])
    cookie = next(cookie for cookie in visitor.cookies if cookie.name == sign_in.COOKIE)
    assert cookie.secure and cookie.has_nonstandard_attr("HttpOnly")


@pytest.mark.parametrize(
    ("proxy", "name", "status"),
    [("127.0.0.0/8", "finance", 200), ("127.0.0.1", "stranger", 403), ("192.0.2.1", "finance", 403)],
)
def test_a_proxys_header_counts_only_from_the_proxy_and_for_a_listed_reviewer(reviewers, proxy, name, status):
    with StandIn().served(choose(reviewers, "127.0.0.1", None, {**PROXY, PROXY_ADDRESSES: proxy})) as console:
        assert Visitor(console.url, {"X-Forwarded-User": name, "X-Forwarded-For": proxy}).open().status == status
        assert Visitor(console.url).open().status == 403
        assert Visitor(console.url).open("/healthz").text == "ok"


def attempt(visitor, token="wrong", forwarded_for=None):
    headers = {"X-Forwarded-For": forwarded_for} if forwarded_for else {}
    return visitor.submit(visitor.open("/sign-in"), headers, token=token).status


def test_one_browsers_wrong_tokens_stop_only_that_browser_and_only_for_a_while(console, monkeypatch):
    clumsy = Visitor(console.url)
    assert [attempt(clumsy) for _ in range(40)] == [403] * 5 + [429] * 35
    assert (attempt(clumsy, TOKENS["finance"]), attempt(Visitor(console.url), TOKENS["finance"])) == (429, 200)
    monkeypatch.setattr(throttle, "WINDOW_SECONDS", 0)
    assert attempt(clumsy, TOKENS["finance"]) == 200


def test_new_cookies_and_forged_addresses_lift_no_limit_and_keep_no_known_browser_out(console, desk, monkeypatch):
    monkeypatch.setattr(throttle, "MOST_FOR_AN_ADDRESS", 2)
    assert desk.open("/sign-out", desk.open().hidden).path == "/sign-in"
    assert [attempt(Visitor(console.url), forwarded_for=f"192.0.2.{n}") for n in range(3)] == [403, 403, 429]
    known = next(cookie.value for cookie in desk.cookies if cookie.name == sign_in.KNOWN_COOKIE)
    assert Visitor(console.url, {"Cookie": f"{sign_in.COOKIE}={known}"}).open().path.startswith("/sign-in")
    assert attempt(desk, TOKENS["front-desk"]) == 200


def test_behind_a_listed_proxy_each_address_has_its_own_limit(reviewers, monkeypatch):
    monkeypatch.setattr(throttle, "MOST_FOR_AN_ADDRESS", 1)
    monkeypatch.setenv(sign_in.FORWARDERS, "127.0.0.1")
    chains = ["192.0.2.1", "198.51.100.9, 192.0.2.1", "192.0.2.2", "2001:db8::1", "2001:db8::2", "junk", "more junk"]
    with StandIn().served(choose(reviewers, "127.0.0.1", None, ENVIRONMENT)) as console:
        statuses = [attempt(Visitor(console.url), forwarded_for=chain) for chain in chains]
    assert statuses == [403, 429, 403, 403, 429, 403, 429]


def test_only_the_consoles_own_form_decides_and_under_the_signed_in_name(console, desk):
    handle = console.add()
    page = desk.open(f"/reviews/{handle}")
    desk.open(f"/reviews/{handle}?decision=approve&csrf={page.hidden['csrf']}")
    forged = [
        desk.submit(page, decision="approve", csrf=""),
        desk.submit(page, {"Origin": "http://127.0.0.1:1"}, decision="approve"),
        desk.submit(page, {"Origin": "null"}, decision="approve"),
        desk.submit(page, {"Sec-Fetch-Site": "same-site"}, decision="approve"),
    ]
    assert [answer.status for answer in forged] == [403] * 4
    assert Visitor(console.url).submit(page, decision="approve").path.startswith("/sign-in")
    assert not console.decisions

    desk.submit(page, {"Origin": console.url}, decision="approve", reviewer="finance")

    assert [decision.reviewer for decision in console.decisions] == ["front-desk"]


def test_a_reviewer_of_one_tenant_cannot_see_count_or_decide_anothers(console, desk):
    theirs, closed = (console.add(tenant="globex", reason="GLOBEX_RULE", owner=owner) for owner in ("acme-desk", None))
    other, own = console.add(tenant="globex"), console.add(tenant="acme")
    desk.decide(closed, "approve")
    acme = Visitor(console.url).sign_in("acme-desk")
    queue = acme.open(f"/?decided={closed}")

    assert (queue.rows, "1 open" in queue.text, "Waiting on you" in queue.text) == ([own], True, False)
    assert "globex" not in (queue.html + acme.open("/history").html).lower()
    assert closed not in queue.html
    assert acme.open("/?tenant=globex").rows == []
    assert [acme.open(f"/reviews/{handle}").status for handle in (theirs, closed, "unknown")] == [404] * 3
    assert acme.open(f"/reviews/{theirs}", {**queue.hidden, "decision": "reject"}).status == 404
    acme.submit(acme.open(queue.link("/reject")), handles=f"{theirs} {other} {own}", reason="Wrong list.")
    assert set(console.queue.open) == {theirs, other}
