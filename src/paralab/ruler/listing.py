"""Rules laid out for people and for programs."""

import json
from collections.abc import Iterable

from paralab.ruler.rulebook import Entry


def as_text(entries: Iterable[Entry], sentence: str | None = None) -> str:
    """Each rule with its figures, and at work on `sentence` or else on its own example."""
    lines = [f"{'score':>7} {'S(r)':>6} {'support':>7}  rule"]
    for entry in entries:
        reward = "" if entry.generalisability is None else f"{entry.generalisability:.3f}"
        lines.append(f"{entry.score:7.4f} {reward:>6} {entry.support or '':>7}  {entry.rule}")
        if example := _example(entry, sentence):
            lines.append(f"{'':26}{example['source']}  =>  {example['draft']}")
    return "\n".join(lines)


def as_json(entry: Entry, sentence: str | None = None) -> str:
    fields = entry._asdict() | {"rule": str(entry.rule), "example": _example(entry, sentence)}
    del fields["learned"]
    return json.dumps(fields)


def _example(entry: Entry, sentence: str | None) -> dict[str, str] | None:
    source = sentence or entry.example or ""
    draft = entry.rule.apply(source)
    return None if draft is None else {"source": source, "draft": draft}
