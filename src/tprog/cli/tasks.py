from tprog.cli.flags import AsJson
from tprog.cli.output import print_json, print_next, print_table, tokens_text
from tprog.data.tasks import tasks


def command(as_json: AsJson = False) -> None:
    """List the built-in tasks."""
    if as_json:
        print_json(tasks())
        return
    rows = [
        (task["name"], tokens_text(task["input"]), tokens_text(task["output"]), task["summary"]) for task in tasks()
    ]
    print_table(("task", "input", "output", ""), rows)
    print_next("learn", rows[0][0])
