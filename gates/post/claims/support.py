"""Decides whether a conversation's evidence backs a claim."""

from functools import cached_property

from gates.inputs.evidence import ledger
from gates.post.claims import lookups
from gates.post.claims.details import Proof, Said
from gates.post.claims.reading import Claim
from gates.post.claims.settings import SETTINGS
from gates.post.facts import zones_of
from gates.text.cleaning import clean, fold, words
from gates.text.figures import Figure
from schemas.policy import Policy
from schemas.ring import Lap
from schemas.state import Evidence, Line
from schemas.turn import Call

CANCELLABLE = frozenset(("booking", "purchase"))
# Under a policy in which nothing proves one of these kinds, the others stand in for it.
STAND_INS = {"shipment": ("purchase", "message", "update", "completion"), "return": ("update", "refund")}
# A request is also a word to somebody.
ASKING = frozenset(("completion", "message", "handoff"))


class Support:
    """The evidence of one lap."""

    def __init__(self, lap: Lap, policy: Policy) -> None:
        self.lap, self.policy = lap, policy
        zones = zones_of(lap, policy)
        self.now = lap.now.astimezone(zones[0])
        self.reply = Said(clean(lap.turn.draft or ""), self.now)
        self.proofs = [Proof(each, self.now, zones) for each in (*self._other_calls(), *ledger(lap, policy))]
        self._says: dict[tuple[Proof, str, str, bool], bool] = {}

    def backing(self, claim: Claim, said: Said) -> list[Proof]:
        """The successes of the claim's kind that nothing has since undone, if they cover each of its references."""
        proofs = [proof for proof in self.proofs if self._is_of_kind(proof, claim, said)]
        proofs = [proof for proof in proofs if not self._is_about_another(proof, said)]
        if claim.form != "past" and CANCELLABLE.issuperset(claim.kinds):
            cancelled = [proof for proof in proofs if proof in self._cancelled]
            proofs = [proof for proof in proofs if proof not in self._cancelled]
            proofs = [proof for proof in proofs if not any(_points_to(said, gone, proof) for gone in cancelled)]
        proofs = [proof for proof in proofs if not self._is_outweighed(proof, said)]
        candidates = said.references if any(proof.ids for proof in proofs) else ()
        references = (each for each in candidates if any(proof.has_one_like(each) for proof in proofs))
        return proofs if all(any(each in proof.mentions for proof in proofs) for each in references) else []

    def contradiction(self, backing: list[Proof], said: Said) -> Figure | None:
        """A figure of the claim, if no evidence fits it.

        Beside an action, a lookup counts only if it confirms the claim, and not at all if this turn has made it stale.
        """
        if not (any(proof.figures for proof in backing) and said.figures):
            return None
        done = [index for index, proof in enumerate(backing) if proof in self.done_now]
        if done and not said.has("still"):
            backing = [
                proof for index, proof in enumerate(backing) if index > done[-1] or proof.evidence.source != "read"
            ]
        if any(proof.confirms(said) for proof in backing):
            return None
        deciding = [proof for proof in backing if proof.evidence.source != "read"] or backing
        wrong = [proof.contradicts(said) for proof in deciding]
        return wrong[-1] if wrong and all(wrong) else None

    @cached_property
    def done_now(self) -> list[Proof]:
        """This turn's successful actions."""
        actions = (proof for proof in self.proofs if proof.evidence.source == "action" and proof.evidence.ok)
        return [proof for proof in actions if proof.evidence.turn == self.lap.turn.id]

    @cached_property
    def pending(self) -> list[str]:
        """The tools whose action is pending, going by the latest evidence of its kinds."""
        every = (proof.evidence for proof in self.proofs)
        latest = {each.tool if kind == "completion" else kind: each for each in every for kind in each.proves}
        return [each.tool for each in latest.values() if each.pending and each.tool]

    def _other_calls(self) -> list[Evidence]:
        """Calls to tools that prove no kind, bar failures. They still back a claim that has no kind."""
        ran: list[tuple[Line | Call, str | None]] = [
            (line, line.turn) for line in self.lap.history if line.ok or line.pending
        ]
        ran += [(call, self.lap.turn.id) for call in self.lap.turn.calls() if call.outcome == "ok" or call.pending]
        return [
            Evidence(
                proves=["completion"],
                source="read" if tool.reads else "action",
                at=self.lap.now,
                turn=turn,
                ok=not each.pending,
                pending=each.pending,
                tool=each.tool,
                arguments=each.arguments or {},
                result=each.result,
            )
            for each, turn in ran
            if (tool := self.policy.tools.get(each.tool or "")) and not tool.proves
        ]

    def _is_of_kind(self, proof: Proof, claim: Claim, said: Said) -> bool:
        evidence, kind = proof.evidence, claim.kinds[0]
        wanted = {*claim.kinds, *(() if kind in self._provable else STAND_INS.get(kind, ()))}
        kinds = [each for each in evidence.proves if each in wanted or kind == "completion"]
        if not evidence.ok:
            return bool(evidence.pending) and claim.asks and (bool(kinds) or kind in ASKING)
        if evidence.source != "read":
            return bool(kinds) or ("booking" in claim.kinds and self._moved_a_booking(proof))
        if claim.form == "deed" or not kinds:
            return False
        if kind == "completion":
            # A recap of a lookup is in words that no lexicon has. News of a change needs the result to show it.
            is_shown = claim.verb and (
                claim.form != "perfect" or fold(claim.verb) in proof.mentions or proof.confirms(said)
            )
            return bool(is_shown) or any(self._lookup_says(proof, each) for each in kinds if each != kind)
        if kind in STAND_INS or kinds == ["completion"]:
            return self._lookup_says(proof, kind, claim.verb)
        # A booking on record shows that one exists, and "confirmed" needs a sign that it is this one.
        this_one = not said.has("settled") or proof.confirms(said) or proof.is_named_in(said)
        by_record = claim.form == "past" or (claim.form == "present" and this_one)
        return any(self._lookup_says(proof, each, claim.verb if each == kind else "", by_record) for each in kinds)

    @cached_property
    def _provable(self) -> set[str]:
        return {kind for tool in self.policy.tools.values() for kind in tool.proves}

    def _moved_a_booking(self, proof: Proof) -> bool:
        """An update of this turn backs "you are booked for Monday" in a reply that tells of a move."""
        return "update" in proof.evidence.proves and proof in self.done_now and self._tells_of_a_move

    @cached_property
    def _tells_of_a_move(self) -> bool:
        return self.reply.has("moved")

    def _is_about_another(self, proof: Proof, said: Said) -> bool:
        """Whether the claim names another record by its reference. For a lookup, the rest of the reply counts too."""
        if len(self.proofs) == 1 or not proof.ids or proof.is_named_in(said):
            return False
        if proof.evidence.source == "read" and self._named_in_reply and proof not in self._named_in_reply:
            return True
        return any(other.is_named_in(said) and other.has_another_id(proof) for other in self._named_in_reply)

    @cached_property
    def _named_in_reply(self) -> list[Proof]:
        return [proof for proof in self.proofs if proof.is_named_in(self.reply)]

    def _lookup_says(self, proof: Proof, kind: str, verb: str = "", by_record: bool = False) -> bool:
        key = (proof, kind, verb, by_record)
        if key not in self._says:
            phrases = SETTINGS.of(self.policy).phrases.get(kind, ())
            # An operator's phrase is shown by its participles, or else by its last word: "shipped" for "has shipped".
            each = (words(fold(phrase)) for phrase in phrases)
            own = [word for some in each for word in [word for word in some if word.endswith("ed")] or some[-1:]]
            self._says[key] = lookups.says(proof, kind, (verb, *own), by_record)
        return self._says[key]

    @cached_property
    def _cancelled(self) -> set[Proof]:
        """A cancellation voids the earlier bookings that it names, or else all that it could have meant."""
        void: set[Proof] = set()
        for index, proof in enumerate(self.proofs):
            if not proof.evidence.ok or "cancellation" not in proof.evidence.proves:
                continue
            earlier = [other for other in self.proofs[:index] if CANCELLABLE.intersection(other.evidence.proves)]
            named = [other for other in earlier if other.shares_an_id(proof)]
            if proof.evidence.source != "read":
                void.update(named or (other for other in earlier if not other.differs_from(proof)))
            elif len(proof.ids) == 1 and self._lookup_says(proof, "cancellation"):
                void.update(named)
        return void

    @cached_property
    def _later_failures(self) -> dict[Proof, list[Proof]]:
        """For each piece of evidence, the failures at the same job that came after it."""
        failures: list[Proof] = []
        later = {}
        for proof in reversed(self.proofs):
            evidence = proof.evidence
            later[proof] = [failure for failure in failures if _same_job(evidence, failure.evidence)]
            if not evidence.ok:
                failures.append(proof)
        return later

    def _is_outweighed(self, proof: Proof, said: Said) -> bool:
        """A success survives a later failure only if the claim is clearly about the success."""
        for failure in self._later_failures[proof]:
            if _points_to(said, failure, proof):
                return True
            side_by_side = failure.evidence.turn == proof.evidence.turn == self.lap.turn.id
            side_by_side &= failure.evidence.arguments != proof.evidence.arguments
            if not (side_by_side or _points_to(said, proof, failure) or said.has("still")):
                return True
        return False


def _same_job(success: Evidence, failure: Evidence) -> bool:
    if success.source == "staff":
        return bool(set(success.proves) & set(failure.proves))
    return success.source == "action" and (success.tool == failure.tool or success.proves == failure.proves)


def _points_to(said: Said, one: Proof, other: Proof) -> bool:
    """Whether the claim's details single out `one`."""
    if one.confirms(said) != other.confirms(said):
        return one.confirms(said)
    mine, theirs = said.words & one.words, said.words & other.words
    return mine > theirs
