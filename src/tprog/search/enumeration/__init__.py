"""Bottom-up enumeration: terms in order of cost, of which observationally equivalent ones are dropped."""
