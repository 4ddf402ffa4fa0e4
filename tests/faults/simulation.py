"""The real intake, state machine and stages, under a scheduler that takes every choice from one seed."""

import asyncio
import json
import random
import zlib
from collections import Counter
from dataclasses import replace
from datetime import timedelta
from itertools import count

from schemas.policy import Policies
from schemas.ring import Lap
from streams import intake
from streams.agents.completions import Choice
from streams.clients import Clients
from streams.policies.model import TenantPolicy
from streams.stages import run_stage
from streams.tools.outcomes import result_of
from streams.topology import LOG, RING, Envelope
from tests.faults import business
from tests.faults.checker.history import History, Logged
from tests.faults.people import People, dated
from tests.faults.simulated_state import Doom, Owner
from tests.faults.stand_ins import Model, Tools
from tests.support import build
from tests.support.records import as_bytes

MOVES = 2500
PARTITIONS = 2
BARRED = "PELICAN"
# Longer, and a repeated event would rightly count as new.
LONGEST = timedelta(days=5)


def _policies():
    """The usual one; one that has lost most tools and tasks; one that waits for bursts, and reviews each reply with a
    deadline; and an outside agent's."""
    usual = business.policy(build.URL)
    usual["gates"]["hours"] = {"from": "08:00", "to": "21:00", "applies_to": ["transactional"]}
    usual["rules"] = [
        {"at": at, "when": f'turn.text.contains("{BARRED} {at}")', "then": "block", "reason": "PROBING"}
        for at in ("inbound", "pre")
    ]
    outside = {**usual, "agent": {**usual["agent"], "external": True}}
    tools = {name: usual["tools"][name] for name in ("hand_off", "ship")} | {"find": usual["tools"]["ship"]}
    bare = {**usual, "tools": tools, "tasks": {}, "workflows": {}}
    wary = {**usual, "replies": {"burst_seconds": 5, "risk": "yellow"}}
    wary["reviews"] = {"escalate_after_minutes": 1, "expire_after_hours": 0.1}
    return [
        Policies(TenantPolicy.model_validate(each), {}, f"policy-{n}")
        for n, each in enumerate((usual, bare, wary, outside))
    ]


USUAL, BARE, WARY, OUTSIDE = _policies()


def simulate(seed):
    return asyncio.run(Simulation(seed).run())


class Simulation:
    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        bursts = seed % 3 == 2
        self.history = History(replace(business.RULES, bursts=bursts, barred=BARRED))
        self.now, self._tickets = build.NOW, count()
        self._versions = [USUAL, USUAL, USUAL, BARE, *[WARY] * 3 * bursts]
        self._is_outside, self._pauses = seed % 5 == 4, seed % 2 == 1
        self._versions = [OUTSIDE] if self._is_outside else self._versions
        self.policies = dict.fromkeys(("state", *RING), self._versions[0])
        self._people = People(chance, contacts=5, chatter=0.1)
        self._model, self._tools = Model(chance, wildness=0.1), Tools(chance, self.history.ledger, trouble=0.15)
        self._unpublished, self._redrives, self._open_reviews = [], [], {}
        self._topics, self._read = {"inbound": [], "bulk": [], "decisions": []}, Counter()
        self.log = [[] for _ in range(PARTITIONS)]
        self.in_flight, self.orders, self._results, self._late = [], [], [], []
        self._owners = [Owner(self, number) for number in range(PARTITIONS)]

    async def run(self):
        moves = {
            self._publish: 50,
            self._probe: 4,
            self._publish_a_draft: 30 * self._is_outside,
            self._pause_or_resume: 6 * self._pauses,
            self._decide: 20,
            self._redrive: 6,
            self._take_in: 70,
            self._run_state: 200,
            self._deliver: 550,
            self.call_a_tool: 40,
            self._report_a_result: 40,
            self._release_a_late_one: 10,
            self._publish_badly: 10,
            self._crash_intake: 2,
            self._crash_state: 14,
            self._change_a_policy: 3,
            self._jump_the_clock: 4,
        }
        for move in self.chance.choices(list(moves), list(moves.values()), k=MOVES):
            self.now += timedelta(milliseconds=self.chance.randint(1, 200))
            if waiting := move():
                await waiting
        await self._come_to_rest()
        return self.history

    async def _come_to_rest(self):
        """With no more faults or input. Long enough for every deadline, and for a night."""
        self.in_flight += self._late
        self._send(self._people.pause(False))
        for owner in self._owners:
            owner.doom = None
        for pause in [timedelta(minutes=10)] * 3 + [timedelta(hours=6)] * 6:
            self.now += pause
            for _ in range(1000):
                for topic in self._topics:
                    self._take_in(topic)
                for owner in self._owners:
                    owner.batch(100)
                unread = any(self._read[topic] < len(records) for topic, records in self._topics.items())
                behind = any(owner.position < len(self.log[owner.number]) for owner in self._owners)
                if not (unread or behind or self.in_flight or self.orders or self._results):
                    break
                while self.orders:
                    self.call_a_tool()
                self.in_flight, self._results = self.in_flight + self._results, []
                while self.in_flight:
                    await self._pass_on(self.in_flight.pop())

    # The platform and the reviewers.

    def _publish(self):
        self._unpublished = self._unpublished or self._people.episode()
        self._send(self._unpublished.pop(0))

    def _publish_badly(self):
        again = [each for each in self.history.inputs[-20:] if not each.aborted]
        self._send(self.chance.choice([self._people.unreadable(), self._people.aborted(), *again[::8]]))

    def _probe(self):
        self._send(self._people.message(f"{BARRED} {self.chance.choice(['inbound', 'pre'])}"))

    def _publish_a_draft(self):
        self._send(self._people.draft())

    def _pause_or_resume(self):
        self._send(self._people.pause(self.chance.random() < 0.35))

    def _redrive(self):
        if self._redrives:
            self._send(self._redrives.pop(0))

    def _decide(self):
        """Sometimes twice on one review, and sometimes wrongly about an outcome."""
        if reviews := list(self._open_reviews.values()):
            review = self.chance.choice(reviews)
            self._send(self._people.decision(review, self._tools.has_done(review) != (self.chance.random() < 0.2)))

    def _send(self, published):
        self.history.inputs.append(dated(published, self.now))
        self._topics[published.topic].append(published)

    def emit(self, outputs):
        for topic, record in ((each.topic, json.loads(each.value)) for each in outputs if each.value):
            self.history.outputs[topic].append(record)
            if topic == "dead-letter":
                self._redrives += self._people.on_dead_letter(record)
            elif topic == "review":
                self._open_reviews[record["review"]] = record
                if record["status"] != "open":
                    del self._open_reviews[record["review"]]

    # Intake.

    def _take_in(self, topic=None):
        behind = [name for name, records in self._topics.items() if self._read[name] < len(records)]
        topic = topic or self.chance.choice(behind or ["inbound"])
        for published in self._topics[topic][self._read[topic] :][: self.chance.randint(1, 5)]:
            source = {"topic": topic, "partition": 0, "offset": self._read[topic]}
            self._read[topic] += 1
            if self.is_visible(published):
                entry = intake.read(as_bytes(published.event), source, self.now, self.policies["state"], topic)
                self._append(Envelope(LOG, entry.key, entry.encode()))

    def is_visible(self, published):
        """To a `read_committed` consumer."""
        return not published.aborted

    def _crash_intake(self):
        for topic in self._topics:
            self._read[topic] = max(0, self._read[topic] - self.chance.randrange(8))

    # State, and the tool calls that it orders.

    def new_ticket(self):
        return f"ticket-{next(self._tickets)}"

    def _append(self, envelope):
        entry = json.loads(envelope.value)
        for number in range(PARTITIONS) if entry["kind"] == "pause" else [zlib.crc32(envelope.key) % PARTITIONS]:
            self.log[number].append(envelope.value)
            self.history.log[number].append(Logged(self.now, entry))

    def _run_state(self):
        self.chance.choice(self._owners).batch(self.chance.choice([1, 1, 3, 20]), self.chance.choice([1, 1, 3]))

    def _crash_state(self):
        owner, stake = (
            self.chance.choice(self._owners),
            self.chance.choice(["changes", "hand_offs", "outputs", "orders"]),
        )
        owner.doom = Doom(stake, self.chance.randint(0, len(owner.steps())))

    def on_crash(self):
        """A worker that only lost the partition goes on with its tool calls."""
        if self.chance.random() < 0.7:
            self.orders, self._results = [], []

    def call_a_tool(self):
        if self.orders:
            order = self.orders.pop(self.chance.randrange(len(self.orders)))
            result = order.not_started() if self.now > order.not_after else self._result_of(order)
            self._results.append(Envelope(LOG, result.key, result.encode()))

    def _result_of(self, order):
        tool = f"{order.tool}.{order.barrier}" if order.barrier else order.tool
        answer = self._tools.call(self.now, order.contact, order.turn, tool, order.action, order.arguments)
        return result_of(USUAL.base.tools[order.tool], order, *answer)

    def _report_a_result(self):
        if self._results:
            (self._late if self.chance.random() < 0.1 else self.in_flight).append(self._results.pop(0))

    # The ring.

    async def _deliver(self):
        """Any hand-off at all, which may be dropped, held back for long, or delivered again later."""
        if not self.in_flight:
            return
        envelope, roll = self.in_flight.pop(self.chance.randrange(len(self.in_flight))), self.chance.random()
        if roll < 0.002 and envelope.topic != LOG:
            return
        if roll < 0.05:
            self._late.append(envelope)
        if roll > 0.005:
            await self._pass_on(envelope)

    def _release_a_late_one(self):
        if self._late:
            self.in_flight.append(self._late.pop(self.chance.randrange(len(self._late))))

    async def _pass_on(self, envelope):
        if envelope.topic == LOG:
            self._append(envelope)
            return
        lap = Lap.model_validate_json(envelope.value)
        lap.now = self.now
        self.in_flight.append(await run_stage(envelope.topic, lap, self.policies[envelope.topic], Clients(self, self)))

    async def complete(self, policy, role, lap, messages, tools):
        """As the stages' model client."""
        self.history.prompts.append((lap.turn.id, json.dumps(messages)))
        return Choice(message=self._model.answer(role, lap.turn.id, messages))

    async def call(self, tool, order):
        """As the stages' tool client."""
        return self._result_of(order)

    # The operator, and time.

    def _change_a_policy(self):
        policies = self.chance.choice(self._versions)
        for stage in self.policies:
            if self.chance.random() < 0.7:
                self.policies[stage] = policies
        for owner in self._owners:
            owner.restore()

    def _jump_the_clock(self):
        if self.now - build.NOW < LONGEST:
            self.now += timedelta(minutes=self.chance.choice([1, 1, 1, 6, 6, 6, 600]))
