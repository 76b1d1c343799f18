"""SEPARATOR (Hosking and Lapata, 2021): a baseline, and the paper's own PG_β."""
