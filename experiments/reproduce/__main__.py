"""Carry out the trials of the named tables, or of all, and write docs/results.md."""

import sys
from argparse import ArgumentParser
from pathlib import Path

from paralab.errors import ParalabError
from paralab.io import write_text
from paralab.model_folder import ModelFolder
from paralab.ruler.rulebook import Rulebook

from . import page, plot
from .results import Result
from .runs import carry_out, trained, unavailable
from .tables import Table, read_tables

RULES = Path("experiments/results/quora-rules.txt")


def main() -> None:
    parser = ArgumentParser("make reproduce", description=__doc__)
    parser.add_argument("tables", metavar="TABLE", nargs="*", help="a name in experiments/tables/")
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--missing", action="store_true", help="keep the results that there are")
    scope.add_argument("--page-only", action="store_true", help="run nothing")
    options = parser.parse_args()
    tables = read_tables(options.tables) * (not options.page_only)
    trials = {trial.name: trial for table in tables for trial in table.trials()}.values()
    pending = [trial for trial in trials if not (options.missing and Result.find(trial))]
    pending.sort(key=lambda trial: trial.training.name)  # a run is scored whole before the next
    absent = unavailable({name for trial in pending for name in trial.corpora})
    for trial in pending:
        if not trial.corpora & absent:
            carry_out(trial).save(trial)
            write_page()  # a stop hours into a table keeps what is done
    for table in tables:
        is_kept = options.missing and RULES.exists()
        if table.rules and not is_kept and not table.trials()[0].corpora & absent:
            publish_rules(table, table.rules)
    write_page()
    print(f"Wrote {page.FILE}")
    if absent:
        names = ", ".join(sorted(absent))
        raise ParalabError(f"Could not prepare {names}, so the rows that need that were not run.")


def write_page() -> None:
    tables = read_tables()
    for table in (table for table in tables if table.plot):
        plot.draw(table, {column: page.measured(table, column) for column in table.columns})
    write_text(page.FILE, page.page(tables))


def publish_rules(table: Table, support: int) -> None:
    """Without their examples, which are the corpus's own sentences."""
    entries = Rulebook.load(ModelFolder.open(trained(table.trials()[0].training))).entries
    Rulebook(e._replace(example=None) for e in entries if (e.support or 0) >= support).write(RULES)


if __name__ == "__main__":
    try:
        main()
    except ParalabError as error:
        sys.exit(f"make reproduce: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
