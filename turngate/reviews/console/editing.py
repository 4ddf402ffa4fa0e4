"""A review's edit box: what it shows, and the decision's values that it gives."""

import hashlib
from collections.abc import Mapping

from schemas.base import Json
from schemas.events import Decision
from schemas.outputs import Review
from schemas.policy.tools import Tool
from streams.errors import UserError
from turngate.reviews.console import arguments
from turngate.reviews.console.wording import as_json

CONFIRM = "confirm/"


class Editor:
    def __init__(self, review: Review, tool: Tool | None, typed: Mapping[str, str], wants_json: bool) -> None:
        self._review, self._typed = review, typed
        form = arguments.Form(review.shown.get("arguments") or {}, tool, typed) if review.kind == "action" else None
        self.form = form if form and form.fields and not (wants_json or "arguments" in typed) else None
        """None for a reply, and for arguments that are edited as JSON."""
        self.confirmed: list[str] = []

    @property
    def seal(self) -> str:
        """Of the typing. A confirmation counts only for the values that the gates found fault with."""
        texts = [each.text for each in self.form.fields] if self.form else []
        whole = as_json([*texts, self._typed.get("text"), self._typed.get("arguments")])
        return hashlib.sha256(whole.encode(errors="replace")).hexdigest()[:16]

    def values(self) -> Json:
        if self._typed.get("seal") == self.seal:
            self.confirmed = [name.removeprefix(CONFIRM) for name in self._typed if name.startswith(CONFIRM)]
        values = {"text": self._text(), "arguments": self._typed.get("arguments")}
        if self.form and (edited := self.form.read()) is None:
            raise UserError(" ".join(self.form.errors) or "Nothing was sent. Look at what is marked below.")
        return {**values, **({"arguments": edited} if self.form else {}), "confirms": self.confirmed}

    def _text(self) -> str | None:
        """A draft that was not edited gets back its line ends, which the browser has rewritten."""
        draft, text = str(self._review.shown.get("text", "")), self._typed.get("text")
        return draft if text == draft.replace("\r\n", "\n").replace("\r", "\n") else text


def as_typed(edit: Decision, review: Review, tool: Tool | None) -> dict[str, str]:
    """The typing of an edit that was stored, and refused later."""
    if edit.arguments is None:
        return {"decision": "edit", "text": edit.text or ""}
    return {"decision": "edit", **arguments.as_typed(edit.arguments, review.shown.get("arguments") or {}, tool)}
