"""Finding a program that gives a network's answers, and the inputs on which it does not."""
