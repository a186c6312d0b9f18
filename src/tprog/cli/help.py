"""A command's `-h` and `--help`, with its flags grouped by job."""

from typing import Any

from typer.core import TyperCommand

from tprog.cli.flags import SECTIONS


class Command(TyperCommand):
    """Flags are listed under their `rich_help_panel`, as plain text. Those without one are common, and come first."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Arguments", "Options", *SECTIONS)}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
                sections.setdefault(getattr(parameter, "rich_help_panel", None) or usual, []).append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)

    def get_short_help_str(self, limit: int = 0) -> str:
        """The whole first sentence, where the list of commands would cut it."""
        return super().get_short_help_str(limit=200)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if ctx.ignore_unknown_options and args[:1] != ["-h"]:  # it takes tokens, of which -h or -th may be one
            ctx.help_option_names = ["--help"]
        return super().parse_args(ctx, args)
