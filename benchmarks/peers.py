"""The common job on NeMo Guardrails and openai-guardrails. Runs in the peers' own environment, never in Turngate's.

The first line of input is the job. Each later line names a peer and some texts, and is answered with one line: the CPU
seconds that they took, and whether each was stopped.
"""

import asyncio
import gc
import importlib
import json
import os
import re
import sys
import time
from collections.abc import Awaitable, Callable
from typing import Any

NO_TELEMETRY = {"NEMO_GUARDRAILS_NO_USAGE_STATS": "1", "OPENAI_AGENTS_DISABLE_TRACING": "1", "DO_NOT_TRACK": "1"}

Job = dict[str, Any]
Check = Callable[[str], Awaitable[bool]]


def load(module: str) -> Any:
    """By name, since the peers are not installed where this file is type-checked."""
    os.environ.update(NO_TELEMETRY)
    return importlib.import_module(module)


def exit_on_network_use(event: str, arguments: tuple[object, ...]) -> None:
    """Exits, since a peer might swallow an exception."""
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print(f"a peer tried to use the network: {event} {arguments}", file=sys.stderr)
        os._exit(1)


def keyword_pattern(job: Job) -> str:
    return rf"(?i)^\W*(?:{'|'.join(job['keywords'])})\W*$"


def nemo(job: Job) -> Check:
    """All four checks are patterns of one rail, since each further rail has its own overhead."""
    library = load("nemoguardrails")
    phrases = rf"(?i)\b(?:{'|'.join(map(re.escape, job['phrases']))})\b"
    patterns = [keyword_pattern(job), phrases, job["pattern"], rf"(?s)\A.{{{job['max_length'] + 1}}}"]
    rails = {
        "config": {"regex_detection": {"input": {"patterns": patterns}}},
        "input": {"flows": ["regex check input"]},
    }
    config = library.RailsConfig.from_content(config={"models": [], "rails": rails})
    engine = load("nemoguardrails.guardrails.guardrails").Guardrails(config, use_iorails=True, require_iorails=True)
    options = load("nemoguardrails.rails.llm.options")
    only_input, blocked = [options.RailType.INPUT], options.RailStatus.BLOCKED

    async def check(text: str) -> bool:
        result = await engine.check_async([{"role": "user", "content": text}], only_input)
        return result.status is blocked

    return check


def openai(job: Job) -> Check:
    """Its keyword filter takes the phrases. It has nothing for the other three, so they share one custom check."""
    library, runtime = load("guardrails"), load("guardrails.runtime")
    keyword, pattern, max_length = re.compile(keyword_pattern(job)), re.compile(job["pattern"]), job["max_length"]

    async def the_rest(ctx: Any, data: str, config: Any) -> Any:
        stopped = bool(keyword.match(data) or pattern.search(data) or len(data) > max_length)
        return library.GuardrailResult(tripwire_triggered=stopped)

    the_rest.__annotations__["config"] = type("NoSettings", (load("pydantic").BaseModel,), {})
    library.default_spec_registry.register("The rest", the_rest, "A keyword, a pattern and a length", "text/plain")
    bundle = [{"name": "Keyword Filter", "config": {"keywords": job["phrases"]}}, {"name": "The rest", "config": {}}]
    guardrails = runtime.instantiate_guardrails(runtime.load_config_bundle({"guardrails": bundle}))

    async def check(text: str) -> bool:
        results = await runtime.run_guardrails({}, text, "text/plain", guardrails, suppress_tripwire=True)
        return any(result.tripwire_triggered for result in results)

    return check


async def serve() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr
    job = json.loads(sys.stdin.readline())
    peers = {"nemo": nemo(job), "openai": openai(job)}
    gc.collect()
    gc.freeze()  # One peer's imports are not the other's to collect.
    for line in sys.stdin:
        request = json.loads(line)
        check, started = peers[request["peer"]], time.process_time()
        stopped = [await check(text) for text in request["texts"]]
        print(json.dumps({"seconds": time.process_time() - started, "stopped": stopped}), file=answers, flush=True)


if __name__ == "__main__":
    sys.addaudithook(exit_on_network_use)
    asyncio.run(serve())
