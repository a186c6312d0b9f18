"""What the parts of the search share: examples as codes, programs as nodes, their kernels and their code lengths."""
