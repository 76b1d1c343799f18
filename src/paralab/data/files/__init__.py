"""Getting and reading files, however they were packed and saved."""
