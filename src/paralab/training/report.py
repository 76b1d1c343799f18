"""The closing report of a run."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from paralab.decoding.answer import Answer

SHOWN = 5


def layout(sections: Mapping[str, str]) -> str:
    return "\n\n".join(f"== {title}\n\n{body}" for title, body in sections.items())


def first_paraphrases(answers: Sequence[Answer]) -> str:
    return "\n".join(answer.to_text() for answer in answers[:SHOWN])


def command(*arguments: object) -> str:
    # Under make the command is not on the PATH, so name it as it was called.
    program = sys.argv[0] if Path(sys.argv[0]).name == "paralab" else "paralab"
    return shlex.join([program, *map(str, arguments)])


def paraphrase_command(run: Path, answers: Sequence[Answer], *flags: str) -> str:
    source = next((answer.source for answer in answers if answer.paraphrases), answers[0].source)
    return command("paraphrase", run, source, "-n", 3, *flags)
