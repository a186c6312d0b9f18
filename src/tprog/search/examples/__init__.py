"""A data set in codes, in the two forms that terms are evaluated on: grids of columns, and lists."""
