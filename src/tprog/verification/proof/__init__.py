"""`prove`: two programs are equal on every input, or here is a shortest one on which they are not."""
