"""Rasa's NLU data. New examples are put in between its lines, so all else stays as written."""

import json
import re
from collections.abc import Iterator, Sequence
from textwrap import indent
from typing import Any, NamedTuple

import regex
import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from paralab.data.files.file import File, read_lines
from paralab.errors import ParalabError

SUFFIXES = (".yml", ".yaml")
MOST_CHARACTERS = 20_000_000
# What YAML forbids, or takes for the end of a line.
UNWRITABLE = regex.compile(r"[\p{Cc}\p{Cs}\u2028\u2029\ufffe\uffff](?<![\t\r\n])")
_DASH = regex.compile(r"(?rm)(?<=^ *)-")  # the last that opens a line


class Utterance(NamedTuple):
    text: str
    intent: str
    node: Any  # a text with an example on each line, or a mapping with a `text`
    line: int = 0  # of that text
    in_flow: bool = False  # whether the mapping stands in a [list]


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class RasaFile:
    """The examples of its intents. Synonyms, regexes, lookups and responses are no sentences."""

    def __init__(self, file: File) -> None:
        self.file, lines, size = file, [], 0
        for line in read_lines(file, keep_ends=True):
            lines.append(line.rstrip("\r\n") + "\n")
            if odd := UNWRITABLE.search(line):
                raise ParalabError(f"{file}, line {len(lines)} has {odd[0]!a}. Remove it.")
            if (size := size + len(line)) > MOST_CHARACTERS:
                raise ParalabError(
                    f"{file} is over {MOST_CHARACTERS // 10**6} MB, the limit for YAML. Split it."
                )
        self._text = "".join(lines)
        self.examples = self._read(self._text)

    def with_added(self, added: Sequence[Sequence[str]]) -> str:
        """The file's text, with each example followed by its own of `added`."""
        by_node: dict[Node, list[tuple[Utterance, Sequence[str]]]] = {}
        for example, new in zip(self.examples, added, strict=True):
            by_node.setdefault(example.node, []).append((example, new))
        edits = (edit for node, own in by_node.items() for edit in self._edits(node, own))
        pieces, done = [], 0
        for start, end, new_text in sorted(edits):
            pieces += [self._text[done:start], new_text]
            done = end
        text = "".join([*pieces, self._text[done:]])
        pairs = zip(self.examples, added, strict=True)
        wanted = [(t, example.intent) for example, new in pairs for t in (example.text, *new)]
        if [example[:2] for example in self._read(text)] != wanted:
            raise ParalabError(f"Cannot add to {self.file} safely. Write its examples after a |.")
        return text

    def _read(self, text: str) -> list[Utterance]:
        try:
            intents = _field(yaml.compose(text, yaml.SafeLoader), "nlu")
        except (yaml.YAMLError, RecursionError) as error:
            cause = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
            raise ParalabError(f"{self.file} is not valid YAML: {cause}") from error
        if not isinstance(intents, SequenceNode):
            raise ParalabError(
                f"{self.file} has no list under `nlu:`, and Rasa's NLU data is the only YAML that "
                "can be read. Give that, a table, or a sentence a line."
            )
        examples = (example for item in intents.value for example in self._examples(item))
        # An alias repeats a node, and gets whatever is added to its anchor.
        once: dict[tuple[Node, int], Utterance] = {}
        for example in examples:
            once.setdefault((example.node, example.line), example)
        return list(once.values())

    def _examples(self, item: Node) -> Iterator[Utterance]:
        intent, examples = _field(item, "intent"), _field(item, "examples")
        if not (isinstance(intent, ScalarNode) and examples):
            return
        if isinstance(examples, ScalarNode):
            for number, line in enumerate(examples.value.split("\n")):
                if line.startswith("-"):  # Rasa skips any other
                    yield Utterance(line[1:].strip(), intent.value, examples, number)
            return
        for node in examples.value:
            if not isinstance(text := _field(node, "text"), ScalarNode):
                raise ParalabError(
                    f"{self.file}, line {examples.start_mark.line + 1}: Rasa cannot read the "
                    f"examples of {intent.value!r}. Write `examples: |`, or give each a `text:`."
                )
            yield Utterance(text.value.strip(), intent.value, node, in_flow=examples.flow_style)

    def _edits(self, node: Any, added: list[tuple[Utterance, Sequence[str]]]) -> Iterator[Edit]:
        start, end = node.start_mark.index, node.end_mark.index
        if not any(new for _, new in added):
            return
        if isinstance(node, MappingNode):
            yield self._after_mapping(*added[0])
        elif node.style == "|":
            lines = list(re.finditer(r"( *).*\n", self._text[start:end]))[1:]
            for example, new in added:
                margin, place = lines[example.line][1], start + lines[example.line].end()
                yield Edit(place, place, "".join(f"{margin}- {text}\n" for text in new))
        else:  # in quotes, as some programs write it
            values = node.value.split("\n")
            for example, new in added:
                values[example.line] += "".join(f"\n- {text}" for text in new)
            end = start + len(self._text[start:end].rstrip())
            yield Edit(start, end, json.dumps("\n".join(values), ensure_ascii=False))

    def _after_mapping(self, example: Utterance, new: Sequence[str]) -> Edit:
        """Each new one has its original's metadata."""
        node, end = example.node, example.node.end_mark.index
        copies = [_with_text(node, text, example.in_flow) for text in new]
        if example.in_flow:
            return Edit(end, end, "".join(f", {_dumped(copy).strip()}" for copy in copies))
        dash = _DASH.search(self._text, 0, node.start_mark.index).start()
        margin = " " * (dash - self._text.rfind("\n", 0, dash) - 1)
        # Its lines are those that are indented further than its dash.
        lines = re.compile(rf".*\n(?:\s*?^{margin} +\S.*\n)*", re.MULTILINE).match(self._text, dash)
        place = lines.end() if lines else end
        listed = SequenceNode(yaml.SafeDumper.DEFAULT_SEQUENCE_TAG, copies)
        return Edit(place, place, indent(_dumped(listed), margin))


def _field(node: Any, name: str) -> Any:
    pairs = node.value if isinstance(node, MappingNode) else ()
    return next((value for key, value in pairs if key.value == name), None)


def _with_text(node: MappingNode, text: str, in_flow: bool) -> Any:
    new = ScalarNode(yaml.SafeDumper.DEFAULT_SCALAR_TAG, text, style='"')
    pairs = [(key, new if key.value == "text" else value) for key, value in node.value]
    # Written and read again, since copies that shared a node would be given an anchor.
    return yaml.compose(_dumped(MappingNode(node.tag, pairs, flow_style=in_flow)), yaml.SafeLoader)


def _dumped(node: Node) -> str:
    return yaml.serialize(node, Dumper=yaml.SafeDumper, allow_unicode=True, width=MOST_CHARACTERS)
