"""Plain nn.Modules, with their vocabularies and devices."""
