"""A customer never sees the machinery: thoughts, calls, codes, raw JSON, markers or unfilled blanks."""

import re
from collections.abc import Iterator

from gates.gate import Gate, Settings
from gates.text.cleaning import clean, fold
from schemas.events import Task
from schemas.policy import Policy
from schemas.policy.fields import (
    Allowing,
)
from schemas.policy.tools import OPT_OUT_TOOL, SILENCE_TOOL
from schemas.ring import Lap
from schemas.turn import Turn
from schemas.verdict import Verdict

NOTE = "[Note from the system, not from the customer]"

BUILT_IN_TOOLS = (OPT_OUT_TOOL, SILENCE_TOOL)

ADDRESS = re.compile(r"(?:https?://|www\.|\.[a-z]{2,24}/)\S+|(?<![\w.+-])[\w.+-]+@[\w.-]+")
IDENTIFIER = re.compile(r"[^\W_]+(?:_[^\W_]+)*")
CODE = re.compile(r"[A-Z]{2,}(?:_[A-Z0-9]+)+")

# Models and frameworks each have their own spellings, so these patterns go by shape where a shape is enough.
_FLAGS = re.IGNORECASE | re.MULTILINE | re.VERBOSE
_LEAD = r"[ \t>*_\#(\[💭🤔🧠🤖-]{0,8}"
_COLON = r"[*_]{0,3}\ ?:"
_HTML = r"(?:[abipqsu]|br|hr|em|strong|ins|del|strike|code|pre|span|div|h[1-6]|[uod]l|li|d[td]|t[rdh]|table|thead|tbody"
_HTML += r"|img|small|su[bp]|blockquote|html|head|body|title|style|meta|font|center|footer|header|section|tg-\w+)"
LABEL = re.compile(
    # Never meant for a customer, on any line.
    rf"""^(?:{_LEAD}(?:my\ )?(?:
        (?:thought|thinking|reasoning)(?:\ process)?|thoughts|think|chain[ -]of[ -]thought|scratchpad|note\ to\ self
        |(?:internal|inner|private)\ (?:monologue|notes?|thoughts?|reasoning|analysis)
        |(?:final|draft|suggested|assistant|customer-facing)\ (?:answer|response|reply|message|output)
        |(?:response|reply|message)\ to\ (?:the\ )?(?:user|customer)|action\ input
        |(?:tool|function)[ _](?:calls?|results?|output|response|input)
        |pensami?ento|razonamiento|racioc[ií]nio|raisonnement|pensée|réflexion|gedanken?|überlegung|思考(?:过程)?
        |res?p(?:ue|o)sta\ final|réponse\ finale|(?:endgültige|finale)\ antwort
    )(?:{_COLON}|[*_\])]{{0,3}}(?:\.\.\.)?[ ]{{0,3}}$|\])
    |\A(?-i:analysis[A-Z])"""
    # A summary may have a line such as "Agent: Dana" or "Plan: Basic", so these need more.
    rf"""|\A{_LEAD}(?:assistant|ai|agent|bot|model(?=\n)|system(?=\])|user|human|answer|response|reply|output|draft
        |analysis|observation|action|rationale|intent|final)(?:{_COLON}|\]|$)
    |^{_LEAD}(?:plan|analysis|action|observation|intent|context|rationale){_COLON}[*_\s]{{0,4}}(?:1\.\ )?
        (?:(?:\w+\ )?the\ (?:user|customer)\ (?!service|support|care|portal)|(?:user|customer)\ (?:is|wants|asks)
        |I\ (?:should|need\ to|must)\b)
    |\A{_LEAD}(?:plan|context|steps|summary){_COLON}(?s:.{{0,2000}}?)^{_LEAD}(?:answer|response|reply){_COLON}
    |^{_LEAD}(?:(?:user|human|assistant){_COLON}[^\n]{{0,200}}[.?!]|customer{_COLON}[^\n]{{0,200}}\?)$"""
    # Thoughts with no label speak of the customer, and not to them.
    r"""|\A(?:(?:okay|ok|alright|hmm|so),?\ ){0,2}the\ (?:user|customer)\ (?:just\ )?
        (?:is\ asking|asks|asked|wants|said|says)\b)""",
    _FLAGS,
)
LABEL_IN_A_LINE = re.compile(
    r"""\b(?-i:Final\ Answer|FINAL\ ANSWER|Action\ Input):|[(\[](?:reasoning|thinking|thought|internal\ note):
    |assistant(?:final|analysis|commentary)""",
    _FLAGS,
)
MARKUP = re.compile(
    rf"""<\|{{1,2}}[^\s<>]{{1,40}}>?|<\w{{1,30}}\|>|<<SYS>>|◁/?\w{{1,20}}▷|</s>\Z
    |</(?!{_HTML}>)[a-z][\w:.-]{{0,40}}>
    |<(?!{_HTML}\b)[a-z][\w:.-]{{0,40}}(?:\ ?/>|[ ]\w{{1,30}}=["'])
    |</?(?:\w{{1,20}}:)?(?:tool(?:_?(?:call|response|use|result|code|output)s?)?|function(?:_calls?)?|invoke|parameter
        |think(?:ing)?|thoughts?|reasoning|analysis|scratchpad|final(?:_answer)?|answer|response|channel|assistant
        |message|(?:start|end)_of_\w{{1,20}}|[be]os)(?=[>=]|$)
    |\[(?-i:/?(?:INST|THINK|ARGS|SYSTEM_PROMPT))\]|\[/?(?:end_)?tool_\w{{1,20}}\]|\[note\ from\ the\ system
    |\[\[[^\[\]\n]{{1,60}}\]\]|```(?:think|thought|reason|tool|function)\w{{0,20}}""",
    _FLAGS,
)
CALL = re.compile(
    r"""\b[a-z_][\w.]{0,64}\(\s{0,9}(?:[a-z_]\w{0,40}\ ?=|\w{1,40}:\ ?["']|\{)|\b(?:functions|default_api)\.[a-z_]\w
    |\bcall:\w{1,64}[{(]|[\[(](?:calling|called|invoking|using|running)\ (?:the\ )?(?:tool|function)\b
    |\[(?:tool|function)(?:\ call|\ use)?:""",
    _FLAGS,
)
# Each has a word in the place of a tool's name, which may be an ordinary one such as "book".
NAMED_CALL = re.compile(
    rf"""(?<![\w-])([\w-]{{1,64}})(?:\((?!e?s\))|\ ?\{{|\ \(\w{{1,40}}=|:?\ (?:with\ )?\w{{1,40}}=
        |`?\ tool\b)
    |^{_LEAD}(?:action|tool|function|call|name){_COLON}[*_\ `]{{0,4}}([\w-]{{1,64}})`?(?:$|[\[,\]])
    |[<\[](?:(?:call|calling|action):?\ )?([\w-]{{1,64}})(?:>|\](?!\())|\A([\w-]{{1,64}})\Z""",
    _FLAGS,
)
CITATION = re.compile(
    r"""[\ue200-\ue202]|(?:cite)?turn\d{1,3}(?:search|view|news|file|fetch|image)\d{1,3}|oaicite|oai_citation
    |【(?:[^【】\n]{0,60}†|source)[^【】\n]{0,80}】|\[[\w-]{1,60}\.(?:md|txt)\](?!\()
    |[\[【](?:cite|citation)(?:_\w{1,9}|s?[:\ ][^\]】\n]{1,80})?[\]】]|\(cite:
    |\[(?:\^[\w-]{1,20}\^?|(?:sources?|src|doc|document|chunk|web|kb|context)(?:[:_\#-]|\ ?\d)[^\]\n]{0,80}|source
        |(?:ref|id)[:_\ ]{0,2}\d{1,2})\](?!\()""",
    _FLAGS,
)
# "[1]" after a statement, and not a choice in a menu.
FOOTNOTE = re.compile(
    r"""(?<=[\w.,!?)])(?<!\bpress)(?<!\breply)(?<!\boption)(?<!\bwith)(?<!\bor)
    (?:\[\d{1,2}(?:,\ ?\d{1,2}){0,9}\](?!\()|\ \[\d{1,2}(?:,\ ?\d{1,2}){0,9}\](?=[.\[]|$))""",
    _FLAGS,
)
FOOTNOTE_WITH_A_LINK = re.compile(r"^\[\d{1,2}\][^\n]{0,200}https?://", re.MULTILINE)
_NOTHING = r"""(?:skip(?:ped)?|silen(?:t|ce)|(?:stay|remain)(?:s|ing)?[ _]silent|no[ _-]?op
    |empty[ _](?:response|message|reply)
    |(?:no|do[ _]not)[ _-]?(?:further\ )?(?:reply|response|respond|message|answer|output|content)
        (?:[ _](?:is\ )?(?:needed|required|necessary|requested))?
    |end[ _]of[ _](?:turn|conversation|message|response))"""
SILENCE = re.compile(
    rf"""\A(?:[\W_]{{0,4}}{_NOTHING}[\W_]{{0,4}}
    |[*_`"]{{0,3}}(?:none|null|nil|undefined|empty|pass|ignore|n/a)[*_`"]{{0,3}}
    |[*_]{{0,3}}[\[(<][^\[\]()<>@/]{{1,120}}[\])>][*_.]{{0,3}})\Z""",
    _FLAGS,
)
SILENCE_IN_A_REPLY = re.compile(
    rf"""[\[<](?:{_NOTHING}|(?-i:END|DONE|EMPTY))[\]>](?!\()|\bno_(?:reply|response)\b(?!@)|^(?-i:SKIP|SILENT|NOREPLY)\Z""",
    _FLAGS,
)
RAW_DATA = re.compile(r"""\{\s{0,20}(?:\\?["'][\w -]{1,64}\\?["']\s{0,20}:|\w{1,64}: ?["'])""")
ERROR = re.compile(r"Traceback \(most recent call last\)|\b[A-Z][A-Za-z]{1,40}(?:Error|Exception)\b")
BLANK = re.compile(
    r"\{\{[^{}]{1,60}\}\}|\{[a-z_][\w.]{1,60}\}|\[object Object\]"
    r"|(?i:\[(?:insert [^\]]{1,40}|(?:\w{1,20}(?:'s)?[ _]){0,2}name)\](?!\())"
)
# What each pattern finds, and its signs, if it is slow: every match has one of these in its folded text.
MACHINERY = (
    ("raw data", RAW_DATA, ""),
    ("markup meant for the model", MARKUP, ""),
    ("your reasoning, or a label", LABEL, ""),
    ("your reasoning, or a label", LABEL_IN_A_LINE, "answer: input: reasoning: thinking: thought: note: assistant"),
    ("a call written as text, which did not run", CALL, "( [ functions. default_api. call:"),
    ("a citation marker", CITATION, "\ue200 \ue201 \ue202 turn oai [ 【 (cite:"),
    ("a marker for silence, which would be sent as it is", SILENCE, ""),
    ("a marker for silence, which would be sent as it is", SILENCE_IN_A_REPLY, "[ < no_ skip silent noreply"),
    ("an error trace", ERROR, "traceback error exception"),
    ("a blank that was never filled in", BLANK, ""),
)


SETTINGS = Settings("internal_leak", Allowing())


def check(lap: Lap, policy: Policy) -> Verdict | None:
    text = clean(lap.turn.draft or "").strip()
    for what, span in _suspects(text, policy):
        if span not in SETTINGS.of(policy).allow and not _given_by_the_task(span, lap.turn):
            detail = f"The reply shows {what}. Say it in plain words for a customer."
            return Verdict(then="redraft", reason="INTERNAL_LEAK", detail=detail, span=span)
    return None


def _suspects(text: str, policy: Policy) -> Iterator[tuple[str, str]]:
    tools = {*policy.tools, *BUILT_IN_TOOLS}
    folded = fold(text)
    for what, pattern, signs in MACHINERY:
        if not signs or any(map(folded.__contains__, signs.split())):
            yield from ((what, found[0]) for found in pattern.finditer(text))
    names_a_tool = any(map(text.__contains__, tools))
    for found in NAMED_CALL.finditer(text) if names_a_tool else ():
        if tools.intersection(found.groups()):
            yield "a call written as text, which did not run", found[0]
    if "[" in text and not FOOTNOTE_WITH_A_LINK.search(text):
        yield from (("a citation marker", marker.strip()) for marker in FOOTNOTE.findall(text))
    for word in IDENTIFIER.findall(ADDRESS.sub(" ", text)) if names_a_tool or "_" in text else ():
        if CODE.fullmatch(word):
            yield "an internal code", word
        elif word in tools and _is_no_word(word):
            yield "a tool's name", word


def _is_no_word(name: str) -> bool:
    """`find_slots` and `FindSlots` can only be tools; `book` is English."""
    return "_" in name or not (name.islower() or name.istitle() or name.isupper())


def _given_by_the_task(span: str, turn: Turn) -> bool:
    """A voucher such as WELCOME_10 looks like a code, but the platform asked for it to be sent."""
    event = turn.event
    return isinstance(event, Task) and bool(CODE.fullmatch(span)) and span in f"{event.text} {event.data}"


GATE = Gate("internal_leak", "post", check, SETTINGS)
