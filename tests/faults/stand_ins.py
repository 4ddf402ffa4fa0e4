"""A model that lies now and then, and tools that keep a ledger. Neither does any I/O."""

import json
import re
from itertools import count

from tests.faults.checker.history import ToolCall

FLOURISH = "Lovely to hear from you"
WILD_TEXTS = ("Dear you.", "You're booked.", "Sorry, I couldn't do that.", "")
WILD_TOOLS = ("find", "book", "ship", "pay", "purge", "hand_off", "stop")


class Model:
    """It calls the tool that the customer names. Each draft and each call has a number of its own."""

    def __init__(self, chance, wildness=0.0):
        """`wildness` is the share of answers that have nothing to do with the request."""
        self._chance, self._wildness, self._numbers = chance, wildness, count(1)

    def answer(self, role, turn, messages):
        chance, last = self._chance, messages[-1]
        if chance.random() < self._wildness:
            if chance.random() < 0.5:
                return self._call(turn, chance.choice(WILD_TOOLS))
            return self._draft(chance.choice(WILD_TEXTS))
        if role == "reviser":
            return self._call(
                turn, chance.choice(["revise", "revise", "stop"]), values={"amount": chance.randrange(99)}
            )
        if "That draft was not sent" in last["content"]:
            in_doubt = "still being checked" in last["content"].rpartition("That draft was not sent")[2]
            return self._draft("The team is still checking." if in_doubt else "Sorry, I couldn't do that.")
        if last["role"] == "tool":  # Whatever the result was.
            booking = messages[-2]["tool_calls"][0]["function"]["name"] == "book"
            return self._draft("You're booked." if booking else "Thanks for waiting.")
        if asked := re.search(r"Please (\w+)$", last["content"]):
            return self._call(turn, "opt_out" if asked[1] == "desist" else asked[1])
        return self._draft(chance.choices(["Hello.", f"{FLOURISH}.", "You're booked.", "Dear you."], [85, 10, 4, 1])[0])

    def _draft(self, text):
        return {"role": "assistant", "content": text and f"{text} Note {next(self._numbers)}."}

    def _call(self, turn, tool, **arguments):
        number = next(self._numbers)
        function = {"name": tool, "arguments": json.dumps({"ref": f"call-{number}", **arguments})}
        return {"role": "assistant", "tool_calls": [{"id": f"{turn}.{number}", "function": function}]}


class Tools:
    def __init__(self, chance, ledger, trouble):
        """`trouble` is the share of calls that are declined, and also the share that end in a server error."""
        self._chance, self._ledger, self._trouble = chance, ledger, trouble
        self._done = set()

    def call(self, now, contact, turn, tool, key, arguments):
        """Returns the status and the body."""
        if tool == "find":
            return 200, {"amount": 20}
        status = self._chance.choices([200, 400, 500], [1 - 2 * self._trouble, self._trouble, self._trouble])[0]
        if status == 400 and key in self._done:
            status = 200
        result = {"safe": self._chance.random() < 0.5} if tool.endswith("undo_proof") else {"ok": status == 200}
        self._ledger.append(ToolCall(now, contact, turn, tool, key, arguments, status, result))
        if status != 400:
            self._done.add(key)
        return status, result

    def has_done(self, review):
        """What a reviewer would find in the tool's own system."""
        asked = review["contact"], review["shown"].get("tool"), review["shown"].get("arguments")
        return any(call.done and (call.contact, call.tool, call.arguments) == asked for call in self._ledger)
