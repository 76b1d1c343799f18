"""RULER (Liu et al., 2022): abstract rules, learned by REINFORCE, that guide a generator."""
