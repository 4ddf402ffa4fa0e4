"""Events to put in, and a view of the records that come out."""

import json
from collections import defaultdict
from itertools import count

from schemas.policy import Templates

PHONE = "+12025550143"
TEMPLATES = Templates()
_ids = count()


def event(kind, id=None, contact=PHONE, **fields):
    return {"type": kind, "id": id or f"e{next(_ids)}", "contact": contact, **fields}


def message(id, text="Hi", **fields):
    return event("message", id, text=text, **fields)


def task(id, name, **fields):
    return event("task", id, task=name, **fields)


def decide(review, decision="approve", reviewer="reviewer-1", **fields):
    return event("decision", review=review, decision=decision, reviewer=reviewer, **fields)


def redrive(letter, **changes):
    fields = {name: letter[name] for name in ("tenant", "contact", "turn", "attempt", "event")}
    return event("redrive", **{**fields, **changes})


def as_bytes(item):
    return item if isinstance(item, bytes) else json.dumps(item).encode()


class Outputs:
    def __init__(self):
        self.topics = defaultdict(list)

    def add(self, topic, value):
        if value is not None:
            self.topics[topic].append(json.loads(value))

    def __getitem__(self, topic):
        return self.topics[topic]

    @property
    def texts(self):
        return [record["text"] for record in self["outbound"]]

    @property
    def endings(self):
        """Each audit record as "turn STATUS REASON"."""
        return [" ".join(filter(None, (r["turn"], r["status"], r["reason"]))) for r in self["audit"]]

    @property
    def reviews(self):
        """Each change of a review's status."""
        return list(dict.fromkeys(f"{r['review']} {r['kind']} {r['status']}" for r in self["review"]))

    def review(self, name):
        """Its latest record."""
        return next(record for record in reversed(self["review"]) if record["review"] == name)
