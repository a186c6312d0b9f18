"""Reading a run of the authors' code, github.com/princeton-nlp/TransformerPrograms, as a run of tprog."""
