"""Who is asking: by a reviewer's token, by a trusted proxy's header, or, on loopback only, with no sign-in."""

import hmac
import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

import structlog
from aiohttp import web

from schemas import limits
from schemas.policy.reviewers import Reviewer
from streams.errors import UserError

COOKIE = "turngate_session"
KNOWN_COOKIE = "turngate_known"
SESSION_SECONDS = 12 * 3600
KNOWN_SECONDS = 90 * 86400
SHORTEST_TOKEN = 24
LOCAL_NAME = "local"
PROXY_HEADER = "TURNGATE_CONSOLE_PROXY_HEADER"
PROXY_ADDRESSES = "TURNGATE_CONSOLE_PROXY_ADDRESSES"
FORWARDERS = "TURNGATE_CONSOLE_FORWARDED_FROM"

Network = IPv4Network | IPv6Network

log = structlog.get_logger()


@dataclass(frozen=True)
class User:
    name: str
    reviewer: Reviewer


class Local:
    def __init__(self, user: User) -> None:
        self._user = user

    def admit(self, reviewers: Mapping[str, Reviewer]) -> None:
        """After a change to the policy. The way of signing in stays as it was at start-up."""
        self._user = User(self._user.name, reviewers.get(self._user.name, self._user.reviewer))

    def identify(self, request: web.Request) -> User | None:
        """A hostile site can point its own name at loopback, and the browser then sends that name as Host."""
        if not is_loopback(re.sub(r":\d+$", "", request.host).strip("[]")):
            raise web.HTTPForbidden(text="With no sign-in, the console answers only as localhost or 127.0.0.1.")
        return self._user


class Proxy:
    def __init__(self, reviewers: Mapping[str, Reviewer], header: str, addresses: str) -> None:
        if not (header and addresses):
            raise UserError(f"Set both {PROXY_HEADER} and {PROXY_ADDRESSES}, or neither.")
        if not reviewers:
            raise UserError("The policy lists no reviewers, so nobody could come in through the proxy.")
        self._peers = networks(PROXY_ADDRESSES, addresses)
        self._reviewers, self._header = reviewers, header

    def admit(self, reviewers: Mapping[str, Reviewer]) -> None:
        self._reviewers = reviewers

    def identify(self, request: web.Request) -> User | None:
        names = request.headers.getall(self._header, ())
        trusted = request.remote and any(ip_address(request.remote) in peers for peers in self._peers)
        if not trusted or len(names) != 1:
            raise web.HTTPForbidden(text="Open the console through your organisation's sign-in proxy.")
        if names[0] not in self._reviewers:
            raise web.HTTPForbidden(text="You are signed in, but the policy does not list you as a reviewer.")
        return User(names[0], self._reviewers[names[0]])


class Tokens:
    """A session is a cookie signed with its reviewer's token: any replica can check it, and a new token ends it."""

    def __init__(self, reviewers: Mapping[str, Reviewer], environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._users, faults = _by_token(reviewers, environment)
        if faults:
            raise UserError(faults[0])

    def admit(self, reviewers: Mapping[str, Reviewer]) -> None:
        """One reviewer's missing token must not keep another, who was removed, signed in."""
        self._users, faults = _by_token(reviewers, self._environment)
        for fault in faults:
            log.error("a reviewer can't sign in", error=fault)

    def cookies(self, offered: str) -> dict[str, tuple[str, int]]:
        """For whoever has this token, with the seconds that each lasts."""
        for token in self._users:
            if hmac.compare_digest(token, _bytes(offered.strip())):
                lives = {COOKIE: SESSION_SECONDS, KNOWN_COOKIE: KNOWN_SECONDS}
                now = int(time.time())
                return {name: (self._signed(token, name, str(now + life)), life) for name, life in lives.items()}
        return {}

    def identify(self, request: web.Request, cookie: str = COOKIE) -> User | None:
        """`KNOWN_COOKIE` lets nobody in. It shows only who has signed in from this browser before."""
        value = request.cookies.get(cookie, "")
        expiry = value.partition(".")[0]
        for token, user in self._users.items():
            if same(value, self._signed(token, cookie, expiry)) and int(expiry) > time.time():
                return user
        return None

    def _signed(self, token: bytes, cookie: str, expiry: str) -> str:
        purpose = "session" if cookie == COOKIE else "browser"
        message = _bytes(f"turngate console {purpose} {expiry} {self._users[token].name}")
        return f"{expiry}.{hmac.new(token, message, 'sha256').hexdigest()}"


SignIn = Local | Proxy | Tokens


def choose(
    reviewers: Mapping[str, Reviewer], host: str, local_name: str | None, environment: Mapping[str, str] = os.environ
) -> SignIn:
    header, addresses = (environment.get(name, "").strip() for name in (PROXY_HEADER, PROXY_ADDRESSES))
    if header or addresses or any(reviewer.token_env for reviewer in reviewers.values()):
        if local_name is not None:
            raise UserError("--reviewer is for a console with no sign-in. Here the name comes from the sign-in.")
        return Proxy(reviewers, header, addresses) if header or addresses else Tokens(reviewers, environment)
    if not is_loopback(host):
        raise UserError(
            f"With no sign-in the console listens only on loopback, not on {host or 'every address'}. "
            f"Give the policy's reviewers a token_env, or set {PROXY_HEADER} and {PROXY_ADDRESSES}."
        )
    name = LOCAL_NAME if local_name is None else local_name.strip()
    if not (name.isprintable() and 0 < len(name.encode()) <= limits.NAME_BYTES):
        raise UserError(f"--reviewer must be a name of 1 to {limits.NAME_BYTES} bytes.")
    return Local(User(name, reviewers.get(name, Reviewer())))


def networks(variable: str, addresses: str) -> list[Network]:
    try:
        listed = [ip_network(address.strip()) for address in addresses.split(",")] if addresses.strip() else []
    except ValueError as error:
        raise UserError(f"{variable}: {error}") from None
    if any(each.prefixlen == 0 for each in listed):
        raise UserError(f"{variable} covers every address, so anyone could pass for the proxy.")
    return listed


def _by_token(reviewers: Mapping[str, Reviewer], environment: Mapping[str, str]) -> tuple[dict[bytes, User], list[str]]:
    """Those who can sign in, and why each of the others can't."""
    users: dict[bytes, User] = {}
    faults = []
    for name, reviewer in reviewers.items():
        if not reviewer.token_env:
            continue
        token = _bytes(environment.get(reviewer.token_env, "").strip())
        if len(token) < SHORTEST_TOKEN:
            fault = f"is shorter than {SHORTEST_TOKEN} characters" if token else "is not set"
            faults.append(f"{reviewer.token_env}, the token of {name}, {fault}. Try `openssl rand -hex 24`.")
        elif token in users:
            faults.append(f"{name} and {users[token].name} have the same token. Each needs their own.")
        else:
            users[token] = User(name, reviewer)
    return users, faults


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def same(one: str, other: str) -> bool:
    return hmac.compare_digest(_bytes(one), _bytes(other))


def _bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
