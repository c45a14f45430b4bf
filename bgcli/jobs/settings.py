"""The options that commands share, and how a line or a call is laid over configs."""

from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from bgcli.errors import UsageError
from bgcli.jobs.values import assignments, joined_places, moment, named_places, paths, word
from bgcli.options import Option, Options, Panel, flag, option, refuse_unknown, respelt
from bgcli.presets import config_path, load_config, with_key_names

if TYPE_CHECKING:
    from bgcli.devices import Device

_TABLES = ("set", "parameters")


class CommandOptions(Options):
    """Options that are flags on the command line, and keywords in a call. None is unset."""

    @classmethod
    def resolve(cls, given: Mapping[str, Any]) -> Self:
        return cls(**cls._checked(given))

    @classmethod
    def _checked(cls, given: Mapping[str, Any], config: object = None) -> dict[str, Any]:
        """The values of those keys that are options, or `no_` and a switch."""
        values = {}
        for key, value in given.items():
            name = f"{key} in {config}" if config else flag(key)
            if value is None:
                continue
            if key in cls.declared:
                values[key] = cls.declared[key].check(value, name)
            elif key in cls._negations():
                values[key.removeprefix("no_")] = not Option(name, False).check(value)
        return values

    @classmethod
    def _negations(cls) -> list[str]:
        return [f"no_{name}" for name, each in cls.declared.items() if each.kind is bool]


class DeviceOptions(CommandOptions):
    device: str = option(
        "auto",
        "auto, cpu, cuda or cuda:N. Only auto falls back.",
        read=word,
        metavar="DEVICE",
        panel=Panel.SPEED,
    )
    threads: int | None = option(
        None, "CPU threads. Default: every core.", 1, 1024, panel=Panel.SPEED
    )

    def open_device(self) -> "Device":
        from bgcli.devices import get_device

        return get_device(self.device, self.threads)


class WorkerOptions(DeviceOptions):
    jobs: int | None = option(
        None,
        "Pieces or files at once. It never changes results. Default: one a core.",
        1,
        1024,
        panel=Panel.SPEED,
    )
    scheduler: str | None = option(
        None, "Work on this Dask cluster.", metavar="ADDRESS", panel=Panel.SPEED
    )

    def check(self) -> None:
        if self.scheduler and self.jobs:
            raise UsageError(
                "--jobs is for this machine, and a cluster has its workers; give only one"
            )


class OutputOptions(CommandOptions):
    overwrite: bool = option(
        False,
        "Replace files that would otherwise be protected or added to.",
        flags=("--overwrite",),
        panel=Panel.GENERAL,
    )


class FrameOptions(DeviceOptions, OutputOptions):
    batch: int | None = option(
        None, "Frames at a time. It never changes results.", 1, panel=Panel.SPEED
    )


class LookAheadOptions(CommandOptions):
    look_ahead: bool = option(
        True, "Let steady learn a file's opening before its first mask.", panel=Panel.MODEL
    )


class TimeOptions(CommandOptions):
    start: float | datetime | None = option(
        None,
        "Begin this far into the video, as in 90 or 1:30, or at a date and time.",
        read=moment,
        metavar="TIME",
        panel=Panel.SELECTION,
    )
    end: float | datetime | None = option(
        None, "Stop before this time.", read=moment, metavar="TIME", panel=Panel.SELECTION
    )


class JobOptions(TimeOptions, FrameOptions):
    scale: float = option(
        1.0, "Work on smaller frames, which is faster.", 0.001, 1, metavar="S", panel=Panel.SPEED
    )


class ParameterOptions(CommandOptions):
    parameters: Mapping[str, object] = option(
        {},
        "Set a parameter. May be repeated.",
        read=assignments,
        metavar="KEY=VALUE",
        repeated=True,
        flags=("--set",),
        panel=Panel.METHOD,
    )


def config_option(help: str) -> Any:
    help += " May be repeated: the later wins."
    return option((), help, read=paths, metavar="FILE|PRESET", repeated=True, panel=Panel.METHOD)


class ConfigOptions(ParameterOptions):
    """What is given wins over the configs, a later config over an earlier, and all over defaults.

    In each, a key is an option, a table of parameters, or else a parameter. A config is for the
    command called `owner`.
    """

    shorthands: ClassVar[tuple[str, ...]] = ()  # flags that only set the parameter of their name
    parameter_names: ClassVar[Collection[str]] = ()  # with none, the parameters' owner checks them
    sections: ClassVar[
        Collection[str]
    ] = ()  # a config's tables of parameters, of which one applies

    config: tuple[str, ...] = config_option(
        "A TOML file or a preset, which other options override."
    )

    @classmethod
    def resolve(cls, given: Mapping[str, Any]) -> Self:
        values: dict[str, Any] = {}
        tables = []
        for config in cls._checked({"config": given.get("config")}).get("config", ()):
            stored = load_config(config, cls.owner)
            sections = {name: stored.pop(name) for name in cls.sections if name in stored}
            stored_values, for_any_section = cls._split(stored, config)
            values = cls._added_up(values, stored_values)
            tables.append((config, for_any_section, sections))
        given_values, given_parameters = cls._split(given)
        values |= given_values
        section = cls.section(values)
        parameters: dict[str, object] = {}
        for config, for_any_section, sections in tables:
            parameters |= for_any_section
            parameters |= cls._parameters(sections.get(section, {}), section, config)
        return cls(**values, parameters=parameters | given_parameters)

    @classmethod
    def _added_up(cls, earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
        named = (key for key in later if cls.declared[key].read is named_places)
        joined = {key: joined_places(earlier.get(key, ()), later[key]) for key in named}
        return earlier | later | joined

    @classmethod
    def _parameters(cls, table: Any, name: str, config: str | None) -> dict[str, object]:
        if config and isinstance(table, dict):
            table = with_key_names(table, config)
        where = f"{name} in {config}" if config else name
        return respelt(assignments(table, where), cls.parameter_names)

    @classmethod
    def section(cls, values: Mapping[str, Any]) -> str:
        """Which of `sections` applies."""
        return ""

    @classmethod
    def _split(
        cls, layer: Mapping[str, Any], config: str | None = None
    ) -> tuple[dict[str, Any], dict[str, object]]:
        """The options and the parameters that a config, or what is given, holds."""
        others = (*_TABLES, *cls.shorthands, *(["config"] if config else []))
        names = [name for name in (*cls.declared, *cls._negations()) if name not in others]
        loose = {key: layer[key] for key in layer if key not in (*names, *_TABLES)}
        if cls.parameter_names:
            unknown = sorted(respelt(loose, cls.parameter_names).keys() - cls.parameter_names)
            known = sorted([*names, *_TABLES, *(cls.sections if config else ())])
            refuse_unknown(unknown, known, f"{config or cls.owner} has no setting")
        tables = [(name, layer[name]) for name in _TABLES if layer.get(name) is not None]
        tables.append(("", {key: value for key, value in loose.items() if value is not None}))
        parameters: dict[str, object] = {}
        for name, table in tables:
            parameters |= cls._parameters(table, name, config)
        return cls._checked({key: layer[key] for key in layer if key in names}, config), parameters

    @property
    def config_files(self) -> list[Path]:
        return [config_path(name, self.owner) for name in self.config]
