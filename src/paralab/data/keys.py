"""When two texts are one sentence, and when they are too alike to be in two splits."""

import re
import unicodedata

import regex

# Marks stay, since many scripts write their vowels with them.
_NOT_WORDING = regex.compile(r"[^\p{Letter}\p{Mark}\p{Number}]+")
_NOT_ASCII_WORDING = bytes(code for code in range(128) if not chr(code).isalnum())
_NO_SIGNS = re.compile(r"""([A-Za-z ,;:'"?]++|[0-9]++(?![ ,:;]+[0-9]|['"]))*+[.!]?""")
_WORDING_AND_SIGNS = regex.compile(
    r"""
      [\p{Letter}\p{Mark}\p{Number}\p{Symbol}\#%‰&@*/\\_()\[\]{}]+
    | (?<=\d) (?: [\s.,:;]+(?=\d) | ['"′″] | !(?=\s*[\w?]) )  # 1.5, 1 5, 5' and 5!
    | (?<![\p{L}\p{M}.?!]) \. (?=\d) | (?<!\S) \. (?=\w)     # $.50 and .NET
    | ! (?==)
    | (?<=\b\p{L}\s?) \p{Dash} (?=\s?\p{L}\b)                 # x - y
    | (?! (?<=[\p{L}\p{M}]).\p{L} | (?<=[\p{L}\p{M}]\s).\s\p{L} ) \p{Dash}  # -5 and O-
    """,
    regex.VERBOSE,
)


def strict_key(text: str) -> str:
    """A sentence's identity. Case, spacing, accents' encoding and the punctuation of prose make no
    difference; signs do, as in C++, -1.5, $20 and x > 5."""
    if _NO_SIGNS.fullmatch(text):  # most sentences, at a tenth of the cost
        return loose_key(text)
    return "".join(_WORDING_AND_SIGNS.findall(unicodedata.normalize("NFD", text.casefold())))


def loose_key(text: str) -> str:
    """Only the letters and digits. Sentences that share it stay in one split."""
    if text.isascii():
        return text.encode().translate(None, _NOT_ASCII_WORDING).lower().decode()
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return _NOT_WORDING.sub("", folded)
