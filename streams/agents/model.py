"""Chat completions from any OpenAI-compatible endpoint."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any, Protocol, TypeVar

import aiohttp
from yarl import URL

from gates.inbound.moderation import Categories
from schemas.base import Json, nested
from schemas.policy import Endpoint, Policy
from schemas.ring import Lap
from schemas.turn import Tokens
from streams import http, metrics
from streams.agents import completions
from streams.agents.completions import ECHO, BadRequest, Choice, ContextFull, ModelUnavailable, ReasoningMissing

T = TypeVar("T")

FIRST_BACKOFF_SECONDS, LONGEST_BACKOFF_SECONDS = 0.4, 15
LONGEST_WAIT_SECONDS = 60
REPORT_SECONDS = 2
PASSED_OVER_SECONDS = 15


class Model(Protocol):
    async def complete(self, policy: Policy, role: str, lap: Lap, messages: list[Json], tools: list[Json]) -> Choice:
        """Raises ModelUnavailable."""

    async def moderate(self, endpoint: Endpoint, policy: Policy, lap: Lap, texts: list[str]) -> list[Categories]:
        """For each text, whether it falls in each category. Raises ModelUnavailable."""


class ModelClient:
    def __init__(self, session: aiohttp.ClientSession, waits_out_outages: bool) -> None:
        self._session, self._waits_out_outages = session, waits_out_outages
        self._successes: Counter[tuple[str, str]] = Counter()
        self._down_until: dict[tuple[str, str, str], float] = {}
        """By tenant and endpoint, since one tenant's key may be all that is at fault."""

    async def complete(self, policy: Policy, role: str, lap: Lap, messages: list[Json], tools: list[Json]) -> Choice:
        """Raises ModelUnavailable once the retries are spent, or an outage has outlasted the lap's deadline."""
        agent = policy.agent
        model = getattr(getattr(policy.gates, role, None), "model", None) or agent.model  # A judge may have its own.
        ask = partial(self._from_any_endpoint, model, policy, role, lap, messages, tools)
        return await self._retried(ask, (agent.base_url, model), policy, lap)

    async def moderate(self, endpoint: Endpoint, policy: Policy, lap: Lap, texts: list[str]) -> list[Categories]:
        async def ask() -> list[Categories]:
            with _counting("moderation"):
                data = await self._post(endpoint, "moderations", policy, "moderation", lap, body)
                return completions.read_moderations(data, len(texts))

        body = {**endpoint.options, "model": endpoint.model, "input": texts}
        return await self._retried(ask, (endpoint.base_url, endpoint.model), policy, lap)

    async def _from_any_endpoint(
        self, model: str, policy: Policy, role: str, lap: Lap, messages: list[Json], tools: list[Json]
    ) -> Choice:
        """One that has failed is tried last for a while. Then a single request finds out whether it is back."""
        endpoints = [(policy.agent, model), *((each, each.model) for each in policy.agent.fallbacks)]
        endpoints.sort(key=lambda each: self._down_until.get(_key(lap, *each), 0) > time.monotonic())
        errors: list[ModelUnavailable] = []
        for endpoint, name in endpoints:
            key, is_a_fallback = _key(lap, endpoint, name), endpoint is not policy.agent
            if key in self._down_until:
                self._down_until[key] = time.monotonic() + policy.agent.timeout_seconds
            body = {**endpoint.options, "model": name, "messages": _for_model(name, messages), "stream": False}
            try:
                choice = await self._ask(endpoint, policy, role, lap, body | ({"tools": tools} if tools else {}))
            except BadRequest as error:
                self._down_until.pop(key, None)
                if not is_a_fallback or isinstance(error, ContextFull):
                    raise
                errors.append(error)  # What a fallback refuses, the first endpoint may yet take.
            except ModelUnavailable as error:
                errors.append(error)
                if policy.agent.fallbacks:
                    self._down_until[key] = time.monotonic() + PASSED_OVER_SECONDS
            else:
                self._down_until.pop(key, None)
                choice.fallback = name if is_a_fallback else None
                return choice
        raise next((error for error in errors if error.passing), errors[-1])

    async def _retried(self, ask: Callable[[], Awaitable[T]], endpoint: tuple[str, str], policy: Policy, lap: Lap) -> T:
        """With a deadline, a failure spends a retry only if the endpoint has answered someone else in the meantime.

        A rate limit never does. So an outage delays turns, where it would otherwise send every customer the fallback.
        """
        deadline = lap.deadline if self._waits_out_outages else None
        seen, failures, backoff = self._successes[endpoint], 0, FIRST_BACKOFF_SECONDS
        while True:
            try:
                answer = await ask()
            except ModelUnavailable as error:
                failures += not deadline or (self._successes[endpoint] > seen and not error.limited)
                if not error.passing or failures > policy.agent.retries:
                    raise
                seen, seconds = self._successes[endpoint], _wait(backoff, error)
                if deadline and time.time() + seconds + REPORT_SECONDS > deadline.timestamp():
                    raise
            else:
                self._successes[endpoint] += 1
                return answer
            await asyncio.sleep(seconds)
            backoff = min(2 * backoff, LONGEST_BACKOFF_SECONDS)

    async def _ask(self, endpoint: Endpoint, policy: Policy, role: str, lap: Lap, body: Json) -> Choice:
        try:
            return await self._counted(endpoint, policy, role, lap, body)
        except ReasoningMissing:
            return await self._counted(
                endpoint, policy, role, lap, body | {"messages": _with_reasoning(body["messages"])}
            )

    async def _counted(self, endpoint: Endpoint, policy: Policy, role: str, lap: Lap, body: Json) -> Choice:
        with _counting(role):
            completion = completions.read(await self._post(endpoint, "chat/completions", policy, role, lap, body))
        counts = {name: nested(completion.usage, name) for name in Tokens.model_fields}
        used = Tokens(**{name: count for name, count in counts.items() if isinstance(count, int) and 0 < count < 2**31})
        lap.usage = used + lap.usage
        metrics.MODEL_TOKENS.labels(role, "prompt").inc(used.prompt_tokens)
        metrics.MODEL_TOKENS.labels(role, "completion").inc(used.completion_tokens)
        return completion.choices[0]

    async def _post(self, endpoint: Endpoint, path: str, policy: Policy, role: str, lap: Lap, body: Json) -> Any:
        event, about = lap.turn.event, {"turn": lap.turn.id, "tenant": lap.tenant, "role": role}
        if policy.agent.identify_contact and endpoint is policy.agent:
            about |= {"contact": lap.contact, "conversation": event.conversation}
        headers = {**endpoint.headers, **http.turngate_headers(event.traceparent, **about)}
        if endpoint.api_key:
            headers["Authorization"] = f"Bearer {endpoint.api_key.get_secret_value()}"
        try:
            url = _url(endpoint.base_url, path)
            response = await http.post(self._session, url, body, headers, policy.agent.timeout_seconds)
        except http.NoResponse as error:
            raise ModelUnavailable(str(error), error.passing) from None
        return completions.data_of(response.status, response.headers, response.body, policy.secrets)


def _key(lap: Lap, endpoint: Endpoint, model: str) -> tuple[str, str, str]:
    return lap.tenant, endpoint.base_url, model


@contextmanager
def _counting(role: str) -> Iterator[None]:
    try:
        yield
    except ModelUnavailable:
        metrics.MODEL_CALLS.labels(role, "error").inc()
        raise
    metrics.MODEL_CALLS.labels(role, "ok").inc()


def _for_model(model: str, messages: list[Json]) -> list[Json]:
    """A model gets back only its own reasoning and signatures, as it may refuse another's."""

    def with_echo(part: Json) -> Json:
        if ECHO not in part and "tool_calls" not in part:
            return part
        calls = {"tool_calls": list(map(with_echo, part["tool_calls"]))} if "tool_calls" in part else {}
        echo: Json = part.get(ECHO, {}).get(model, {})
        return {key: value for key, value in part.items() if key != ECHO} | calls | echo

    messages = list(map(with_echo, messages))
    return _with_reasoning(messages) if any("reasoning_content" in each for each in messages) else messages


def _with_reasoning(messages: list[Json]) -> list[Json]:
    """DeepSeek, when it thinks, wants the field even on messages that it didn't write."""
    return [{"reasoning_content": "", **each} if each["role"] == "assistant" else each for each in messages]


@lru_cache(maxsize=4096)
def _url(base_url: str, path: str) -> str:
    base = URL(base_url)
    return str(base.with_path(f"{base.path.rstrip('/')}/{path}", keep_query=True))


def _wait(backoff: float, error: ModelUnavailable) -> float:
    """Spread widely, or turns that failed together would retry together, and hold up other tenants' each time."""
    return min(max(backoff * random.uniform(0.5, 1.5), error.wait), LONGEST_WAIT_SECONDS)
