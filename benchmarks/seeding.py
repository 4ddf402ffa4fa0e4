"""Contacts with history, put straight into the changelog: a million by conversation would take hours.

A few contacts really converse with Turngate, and the rest get copies of their records. The stub checks that each
measured turn's prompt holds the history, so a copy that `state` can't find voids the run.
"""

from aiokafka.partitioner import DefaultPartitioner

from benchmarks.chain import say
from benchmarks.report import VoidRun
from benchmarks.sizes import HISTORY_MESSAGES, PARTITIONS, TEMPLATE_CONTACTS
from benchmarks.turngate_chain import TurngateChain
from benchmarks.workload import Turn, Turns, phone
from schemas.ring import key_of
from streams.hosts.kafka.store import CHECKPOINT, Checkpoint
from streams.topology import CHANGELOG

Templates = list[tuple[bytes, dict[bytes, bytes]]]
"""Each contact's phone number, with its records."""


def converse(servers: str) -> Templates:
    say(f"making the history of {TEMPLATE_CONTACTS} contacts")
    rounds, phones = HISTORY_MESSAGES // 2, [phone(number) for number in range(TEMPLATE_CONTACTS)]
    with TurngateChain(servers) as chain:
        chain.start_as_one()
        for done in range(rounds):
            # Each contact's one tool call comes at another place in its history.
            turns = [Turn(f"m{at * rounds + (at + done) % rounds}", contact) for at, contact in enumerate(phones)]
            chain.publish(chain.encode(turns))
            chain.wait_for("turns", chain.finished, (done + 1) * len(turns))
        if letters := chain.take_outputs()["dead-letter"]:
            raise VoidRun(f"A turn of the history failed: {letters[0][:1500]!r}")
        state = dict(chain.topics.read(CHANGELOG, [0] * PARTITIONS).records)
    return [
        (number, {key: value for key, value in state.items() if value and number in key})
        for number in map(str.encode, phones)
    ]


def seed(chain: TurngateChain, templates: Templates, contacts: int) -> Turns:
    """Before `state` first starts. Returns the source of turns for these contacts."""
    say(f"seeding {contacts:,} contacts")
    writer, partitioner, partitions = chain.topics.writer(in_bulk=True), DefaultPartitioner(), list(range(PARTITIONS))
    for contact in range(contacts):
        original, records = templates[contact % len(templates)]
        number = phone(contact)
        partition, copy = partitioner(key_of("default", number), partitions, partitions), number.encode()
        for key, value in records.items():
            writer.send(CHANGELOG, key.replace(original, copy), value.replace(original, copy), partition)
    for partition in partitions:
        writer.send(CHANGELOG, CHECKPOINT, Checkpoint(partitions=PARTITIONS).encode(), partition)
    writer.flush()
    return Turns(contacts)
