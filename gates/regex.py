"""Python regular expressions that are quick to find nothing, which is what a gate finds in most texts.

`re` tries a pattern at every position. The Rust engine inside pydantic reads a text once, some twenty times faster, but
has no lookaround and says only yes or no. So it is asked first, about a looser pattern that is derived from the real
one, and only `re` ever decides that something matches.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from importlib import import_module
from typing import Any

from pydantic_core import SchemaError, SchemaValidator, core_schema

# Python's own reading of a pattern, so that no difference of syntax between the two engines can matter.
_parser: Any = import_module("re._parser")
_compiler: Any = import_module("re._compiler")

ASCII = "".join(map(chr, range(128)))
ANCHORS = {"AT_BEGINNING": "(?m:^)", "AT_END": "(?m:$)", "AT_BOUNDARY": r"(?-u:\b)"}
AHEAD = 1
# Counting further than this would make the automaton large.
MOST_COUNTED = 12


class Regex:
    """A pattern with a screen before it. Each of the two is compiled when it is first needed."""

    def __init__(self, source: str, flags: int = 0) -> None:
        self.source, self.flags = source, flags

    @cached_property
    def may_match(self) -> Callable[[str], bool]:
        return screen([self.source], self.flags)

    @cached_property
    def exact(self) -> re.Pattern[str]:
        return re.compile(self.source, self.flags)

    def search(self, text: str) -> re.Match[str] | None:
        return self.exact.search(text) if self.may_match(text) else None

    def match(self, text: str) -> re.Match[str] | None:
        """Tried at one position only, which needs no screen."""
        return self.exact.match(text)

    def finditer(self, text: str) -> Iterable[re.Match[str]]:
        return self.exact.finditer(text) if self.may_match(text) else ()

    def sub(self, replacement: str | Callable[[re.Match[str]], str], text: str) -> str:
        return self.exact.sub(replacement, text) if self.may_match(text) else text


def screen(sources: Iterable[str], flags: int = 0) -> Callable[[str], bool]:
    """A test that is true of each text in which one of the patterns occurs, and of each that is not ASCII."""
    trees = [_parser.parse(source, flags) for source in sources]
    loose = "|".join(_loosened(tree, tree.state.flags, True) for tree in trees)
    try:
        occurs = SchemaValidator(core_schema.str_schema(pattern=loose)).isinstance_python
    except SchemaError:  # Too large for the engine.
        return lambda text: True
    return lambda text: not text.isascii() or occurs(text)


def _loosened(tree: Any, flags: int, ends: bool) -> str:
    """In Rust's syntax, a pattern that matches all the ASCII text that the tree does. `ends` if nothing follows it."""
    return "".join(_part(code, value, flags, ends and at == len(tree)) for at, (code, value) in enumerate(tree, 1))


def _part(code: Any, value: Any, flags: int, ends: bool) -> str:
    match code.name:
        case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN":
            return _one_character(code, tuple(value) if isinstance(value, list) else value, flags)
        case "BRANCH":
            return f"(?:{'|'.join(_loosened(branch, flags, ends) for branch in value[1])})"
        case "SUBPATTERN":
            _, added, removed, group = value
            return _loosened(group, _compiler._combine_flags(flags, added, removed), ends)
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            least, most, repeated = value
            count = f"{least},{most}" if most <= MOST_COUNTED else f"{min(least, MOST_COUNTED)},"
            return f"(?:{_loosened(repeated, flags, False)}){{{count}}}"
        case "AT":
            return ANCHORS.get(value.name, "")
        case "ASSERT" if ends and value[0] == AHEAD:
            return _loosened(value[1], flags, ends)
        case "ASSERT" | "ASSERT_NOT":
            return ""
    return "(?s:.*)"


@cache
def _one_character(code: Any, value: Any, flags: int) -> str:
    """The class of the ASCII characters that `re` itself accepts here."""
    accepted = _compiler.compile(_parser.SubPattern(_parser.State(), [(code, value)]), flags).findall(ASCII)
    return "[" + "".join(rf"\x{ord(character):02x}" for character in accepted or "\x80") + "]"
