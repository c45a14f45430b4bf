"""Typer's commands and groups, with --help itself shown like the other switches."""

from typing import Any

from typer.core import TyperCommand, TyperGroup

from bgcli.options import Panel

SWITCH = ""
"""A switch's metavar. Typer's own, <bool>, reads as if it took a value."""


class Command(TyperCommand):
    def get_help_option(self, ctx: Any) -> Any:
        return _as_switch(super().get_help_option(ctx), self.params)


class Group(TyperGroup):
    def get_help_option(self, ctx: Any) -> Any:
        return _as_switch(super().get_help_option(ctx), self.params)


def _as_switch(help_option: Any, others: list[Any]) -> Any:
    help_option.metavar = SWITCH
    if any(each.rich_help_panel for each in others):  # or it is alone in the first panel
        help_option.rich_help_panel = Panel.GENERAL
    return help_option
