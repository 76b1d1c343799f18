"""What made a benchmark's result."""

import argparse
import shlex
import sys

from paralab.evaluation.provenance import digest, provenance
from paralab.evaluation.results import training_of
from paralab.inference.runtime import number_format


def heading(data, model=None, precision=None) -> dict:
    """Its command is its recipe. A model that lies in a run folder brings that run's provenance."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--decoding.precision", dest="precision", default="auto")
    formats = {"pretrained": number_format(precision or parser.parse_known_args()[0].precision)}
    made = provenance({"command": shlex.join(["python", *sys.argv])}, digest(data), formats)
    return made | ({"training": training} if model and (training := training_of(model)) else {})
