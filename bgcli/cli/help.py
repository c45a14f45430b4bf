"""Typer's commands and groups, with the few changes that their --help needs."""

from typing import Any

from typer.core import TyperCommand, TyperGroup

from bgcli.options import Panel

SWITCH = ""
"""A switch's metavar. Typer's own, <bool>, reads as if it took a value."""


class Command(TyperCommand):
    def get_help_option(self, ctx: Any) -> Any:
        return _as_switch(super().get_help_option(ctx), self.params)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _colour_only_a_terminal()
        super().format_help(ctx, formatter)


class Group(TyperGroup):
    def get_help_option(self, ctx: Any) -> Any:
        return _as_switch(super().get_help_option(ctx), self.params)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _colour_only_a_terminal()
        super().format_help(ctx, formatter)


def _as_switch(help_option: Any, others: list[Any]) -> Any:
    help_option.metavar = SWITCH
    if any(each.rich_help_panel for each in others):  # or it is alone in the first panel
        help_option.rich_help_panel = Panel.GENERAL
    return help_option


def _colour_only_a_terminal() -> None:
    """Under GitHub Actions, Typer also colours a pipe, in which grep then finds no option."""
    from typer import rich_utils  # slow to import

    rich_utils.FORCE_TERMINAL = None
