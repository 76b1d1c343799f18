"""`make reproduce`: from the tables in experiments/tables/ to runs, results and docs/results.md."""
