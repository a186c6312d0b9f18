"""What a language model adds to decompiling: prompts as text, a circuit of heads, and a program that follows those."""
