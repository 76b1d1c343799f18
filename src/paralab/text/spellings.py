"""Other spellings of one number or term, which other people's systems write and ours do not."""

from collections.abc import Iterator, Sequence

import regex

from paralab.text.english import other_spellings
from paralab.text.sentence import Sentence
from paralab.text.terms import TECHNICAL, VERBATIM, find_kept, find_names, find_terms, pattern
from paralab.text.words import STOPWORDS

_QUANTITY = regex.compile(r"(?<![\w.,:])\d[\d:]*+ \p{L}{1,3}\b")  # "6 pm", "5 kg"


def recased(source: str, output: str) -> str:
    """`output` with the source's capitals. In one that has its own, "us" is not "US"."""
    cased = Sentence(source).recase(own := Sentence(output))
    pairs = zip(own.written, Sentence(cased).written, strict=False)
    raised = any(old in STOPWORDS and new[1:].isupper() for old, new in pairs)
    return output if raised and not output.islower() else cased


def respelled(source: str, output: str, keep: Sequence[str] = ()) -> str:
    """`output` with the source's capitals, and its spelling of each number and term.

    So "four", "New York" and "4pm" are "4", "NY" and "4 pm" again. It is a guess, for the guard to
    read and never for a user: the "one" of "How can one" is taken for a 1 too.
    """
    sentence = Sentence(source)
    numbers = [
        w.lower() if w.istitle() else w for w in sentence.written if other_spellings(w.lower())
    ]
    for term in dict.fromkeys([*_QUANTITY.findall(source), *find_terms(source), *numbers]):
        is_fixed = VERBATIM.search(term) or any(
            find_kept(k, [term]) or find_kept(term, [k]) for k in keep
        )
        if not is_fixed and not pattern(term, any_case=True).search(output):
            for variant in _variants(term, source, output):
                found = pattern(variant, any_case=True)
                if (new := len(found.findall(output)) - len(found.findall(source))) > 0:
                    output = found.sub(lambda _, t=term: t, output, count=new)
                    break
    return recased(source, output)


def _variants(term: str, source: str, output: str) -> Iterator[str]:
    """How `output` may have written it."""
    yield from other_spellings(term.lower())
    pieces = map(regex.escape, regex.findall(r"\d+(?:\s\d+)*|\p{L}+|\S", term))
    spaced = (
        r"(?i)(?<![\w.,$-])"
        + (r"\s?" if TECHNICAL.search(term) else r",?[\s-]?").join(pieces)
        + r"(?![\w+#]|[.,]\d)"
    )
    yield from regex.findall(spaced, output)
    if regex.fullmatch(r"\p{Lu}{2,4}", term):
        initials = regex.compile("(?i)" + ".*".join(term))
        for name in find_names(Sentence(output)):
            capitals = "".join(filter(str.isupper, name))  # "New York" for "NYC"
            if term.startswith(capitals) if capitals[1:] and " " in name else initials.match(name):
                yield name
    yield from _abbreviations(term, source, output)


def _abbreviations(term: str, source: str, output: str) -> Iterator[str]:
    """It with its last word cut short or written out, after the same word as in the source.

    "Grant St" for "Grant Street", and "the television" for "the TV".
    """
    *start, last = term.split()
    before = start or regex.findall(r"(\S+)\s+" + pattern(term).pattern, source)[:1]
    if not (before and last.isalpha()):
        return
    for word in regex.findall(r"(?i)(?<!\S)\L<b>\s+(\p{L}{2,})\b", output, b=[" ".join(before)]):
        short, long = sorted([word.lower(), last.lower()], key=len)
        is_cut = len(short) <= min(4, len(long) - 2) and regex.match(".*".join(short), long)
        if is_cut and short not in STOPWORDS and (start or last.isupper()):
            yield " ".join([*start, word])
