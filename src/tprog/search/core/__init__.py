"""What all of the search shares: its encoding of examples, its graph of nodes, and their prices in bits."""
