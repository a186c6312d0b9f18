"""A data set in codes, as the lists that terms are evaluated on."""
