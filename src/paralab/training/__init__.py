"""What every method trains with: modules, the Trainer, loggers, run and model folders."""
