"""The `gates` suite: CPU a message, beside NeMo Guardrails and openai-guardrails.

Every round has new texts, which Turngate and each peer check in turn. A goal's value is the median of the rounds'
ratios, so that a change in the machine's speed cancels out.
"""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from random import Random
from statistics import median

from benchmarks import gate_texts
from benchmarks.gate_texts import NOW, Sample
from benchmarks.report import Goal, Report, VoidRun
from gates import registry, runner
from gates.inbound.keywords import keyword_of
from schemas.events import Message
from schemas.ring import Lap
from schemas.state import Line, Use
from schemas.turn import Step, Turn
from streams.policies.model import TenantPolicy

HERE = Path(__file__).parent
PEERS_ENVIRONMENT = HERE.parent / ".peers_cache"
PEERS = ("nemo", "openai")
TEXTS = 400
ROUNDS, QUICK_ROUNDS = 21, 3
# Not counted: the opt-out screen learns its steps from the texts.
WARM_UP_ROUNDS = 3

URL = "http://127.0.0.1:9/unused"
JOB = {
    "keywords": gate_texts.KEYWORDS,
    "phrases": gate_texts.PHRASES,
    "pattern": gate_texts.PATTERN,
    "max_length": gate_texts.MAX_LENGTH,
}
POLICY = TenantPolicy.model_validate(
    {
        "agent": {"base_url": URL, "model": "unused"},
        "tools": {name: {"url": URL, "proves": [kind]} for name, kind in gate_texts.PROVES.items()},
        "gates": {
            "banned_phrases": {"phrases": gate_texts.PHRASES, "patterns": [gate_texts.PATTERN]},
            "length": {"max": {"sms": gate_texts.MAX_LENGTH}},
        },
    }
)
COMMON = [gate for gate in registry.GATES if gate.name in ("banned_phrases", "length")]

# Gives a peer's microseconds a text.
AskPeer = Callable[[str, list[Sample]], float]


def run(quick: bool) -> Report:
    registry.warm_up()
    with _peers() as ask:
        seeds = range(WARM_UP_ROUNDS + (QUICK_ROUNDS if quick else ROUNDS))
        rounds = [_round(Random(seed), ask) for seed in seeds][WARM_UP_ROUNDS:]
    figures = {name: median(each[name] for each in rounds) for name in rounds[0]}
    figures["all_default_gates_over_the_faster_peer"] = figures.pop("all")
    goals = [Goal("common job: the faster peer's CPU over ours", figures.pop("common"), 3, at_least=True)]
    for language in gate_texts.LANGUAGES:
        goals.append(Goal(f"all default gates on a reply in {language} (ms)", figures.pop(language) / 1000, 1))
    return Report(goals, figures)


def _round(chance: Random, ask: AskPeer) -> dict[str, float]:
    questions = gate_texts.messages(TEXTS, chance)
    by_language = {language: gate_texts.replies(TEXTS, chance, language) for language in gate_texts.LANGUAGES}
    replies = by_language["en"]
    mixed = gate_texts.messages(TEXTS // 2, chance) + gate_texts.replies(TEXTS // 2, chance)
    chance.shuffle(mixed)

    common = _time_common_job(mixed)
    on_mixed = {peer: ask(peer, mixed) for peer in PEERS}

    everything = {language: _time_all_gates(questions, some) for language, some in by_language.items()}
    on_replies = {peer: ask(peer, replies) for peer in PEERS}
    common_on_replies = _time_common_job(replies)

    return {
        "common": min(on_mixed.values()) / common,
        "all": everything["en"] / min(on_replies.values()),
        "common job, turngate (µs)": common,
        **{f"common job, {peer} (µs)": spent for peer, spent in on_mixed.items()},
        "common job on replies, turngate (µs)": common_on_replies,
        **{f"common job on replies, {peer} (µs)": spent for peer, spent in on_replies.items()},
        **everything,
    }


def _time_common_job(texts: list[Sample]) -> float:
    return _time(_common_job, [_lap(each.text, each) for each in texts], [each.stopped_by for each in texts])


def _time_all_gates(questions: list[Sample], replies: list[Sample]) -> float:
    turns = list(zip(questions, replies, strict=True))
    right = [(question.stopped_by, reply.stopped_by or reply.unbacked) for question, reply in turns]
    return _time(_all_gates, [_lap(question.text, reply) for question, reply in turns], right)


def _common_job(lap: Lap) -> str | None:
    """All four checks read the same text, as they do for the peers."""
    keyword = keyword_of(lap.turn.draft or "", POLICY)
    verdicts = list(runner.run(COMMON, lap, POLICY))
    return keyword or (verdicts[0].reason if verdicts else None)


def _all_gates(lap: Lap) -> tuple[str | None, str | None]:
    """The keywords of the customer's message, then each gate that its reply has to pass, once."""
    keyword = keyword_of(lap.turn.event.text or "", POLICY)
    verdicts = list(runner.run(registry.at(POLICY, "pre", "verify", "post", "release"), lap, POLICY, "benchmark"))
    return keyword, "+".join(verdict.reason for verdict in verdicts) or None


def _lap(said: str, reply: Sample) -> Lap:
    """The sixth turn of a conversation."""
    event = Message(id="m6", contact="+12025550143", channel="sms", text=said, at=NOW)
    steps = [Step(calls=[reply.call])] if reply.call else []
    turn = Turn(event=event, purpose="reply", steps=[*steps, Step(text=reply.text)], draft=reply.text)
    history = [Line(who=who, turn=f"m{n}", text="Earlier words.") for n in range(5) for who in ("customer", "agent")]
    uses = [Use(at=NOW - timedelta(minutes=n), scopes=["reply", "channel:sms"]) for n in range(5, 0, -1)]
    return Lap(tenant="default", contact=event.contact, now=NOW, turn=turn, history=history, uses=uses)


def _time(job: Callable[[Lap], object], laps: list[Lap], right: Sequence[object]) -> float:
    started = time.process_time()
    answers = [job(lap) for lap in laps]
    spent = time.process_time() - started
    _compare("turngate", [lap.turn.draft or "" for lap in laps], answers, right)
    return spent / len(laps) * 1e6


def _compare(who: str, texts: list[str], answers: Sequence[object], right: Sequence[object]) -> None:
    for text, answer, expected in zip(texts, answers, right, strict=True):
        if answer != expected:
            raise VoidRun(f"{who} said {answer}, not {expected}, of {text!r}")


@contextmanager
def _peers() -> Iterator[AskPeer]:
    command = [str(_peers_python()), "-I", str(HERE / "peers.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(peer: str, samples: list[Sample]) -> float:
            assert process.stdout
            texts = [each.text for each in samples]
            print(json.dumps({"peer": peer, "texts": texts}), file=process.stdin, flush=True)
            if not (line := process.stdout.readline()):
                raise VoidRun("the peers' process ended early")
            answer = json.loads(line)
            _compare(peer, texts, answer["stopped"], [bool(each.stopped_by) for each in samples])
            return float(answer["seconds"]) / len(texts) * 1e6

        print(json.dumps(JOB), file=process.stdin, flush=True)
        yield ask


def _peers_python() -> Path:
    """Makes the peers' environment, or brings it in line with their pinned versions."""
    if not (uv := shutil.which("uv")):
        raise VoidRun("the gates suite needs uv on the PATH, to install the peers")
    python = PEERS_ENVIRONMENT / "bin" / "python"
    if not python.exists():
        subprocess.run([uv, "venv", "--quiet", "--clear", "--python", sys.executable, PEERS_ENVIRONMENT], check=True)
    subprocess.run([uv, "pip", "sync", "--quiet", "--python", python, HERE / "peers.txt"], check=True)
    return python
