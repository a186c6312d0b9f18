"""The commands that write a program out in another form: as RASP source, or as transformer weights."""
