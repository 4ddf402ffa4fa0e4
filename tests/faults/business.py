"""The policy that the simulation and the chaos run share, and what it means for the checker."""

from tests.faults.checker.history import Rules

OWNER = "dana"
HELD = "I have asked the team, and will write again."
FALLBACK = "Sorry, something went wrong on our side."
CAPS = [
    {"max": 8, "per_hours": 0.1, "applies_to": ["reply"]},
    {"max": 1, "per_hours": 24, "applies_to": ["marketing"]},
    {"max": 2, "per_hours": 1, "applies_to": ["tool:ship"]},
]
RULES = Rules(
    caps=CAPS,
    need_approval={"pay", "purge", "blast"},
    idempotent={"book"},
    hand_over={"hand_off"},
    during_takeover={"remind"},
    held=HELD,
)


def policy(url):
    tools = {
        "find": {"reads": True},
        "book": {"risk": "green", "proves": ["booking"], "idempotent": True},
        "ship": {"risk": "green"},
        "pay": {"risk": "red", "proves": ["payment"]},
        "hand_off": {"risk": "green", "sets": {"takeover": True}},
        "purge": {"undo_proof": {"url": f"{url}/tools/purge.undo_proof", "check": "proof.safe"}},
        "blast": {"test_path": {"url": f"{url}/tools/blast.test_path"}},
    }
    green = {"risk": "green", "purpose": "transactional"}
    invoice = {"ref": "$data.ref", "amount": "$found.amount"}
    return {
        "agent": {"base_url": f"{url}/v1", "model": "stand-in", "timeout_seconds": 10},
        "templates": {"held": HELD, "fallback": FALLBACK},
        "tools": {name: {"url": f"{url}/tools/{name}", "timeout_seconds": 2, **tool} for name, tool in tools.items()},
        "tasks": {
            "ping": green,
            "news": {**green, "risk": "yellow"},
            "promo": {**green, "purpose": "marketing"},
            "remind": {**green, "template": "See you at {data.ref}.", "during_takeover": True},
        },
        "workflows": {
            "invoice": {
                "owner": OWNER,
                "steps": [
                    {"tool": "find", "as": "found"},
                    {"gate": "Pay this?", "show": invoice},
                    {"reply": "Say hello."},
                    {"tool": "pay", "arguments": invoice},
                ],
            }
        },
        "gates": {"caps": CAPS, "consent": {"required_for": []}, "voice": {"avoid": ["dear"]}},
    }
