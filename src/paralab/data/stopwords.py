"""English words that carry grammar more than content."""

from importlib.resources import files

from paralab.data.words import is_punctuation

_lines = files("paralab.data").joinpath("stopwords.txt").read_text(encoding="utf-8").splitlines()
_parts = " ".join(line for line in _lines if not line.startswith("#")).split("---")

# Those that a decoder can put back, and those such as "why" and "not" that change the meaning.
SAFE, MEANINGFUL = (frozenset(part.split()) for part in _parts)
STOPWORDS = SAFE | MEANINGFUL


def is_content(word: str) -> bool:
    return word not in STOPWORDS and not is_punctuation(word)
