from typing import Annotated

from bgcli.cli.console import print_json, print_table
from bgcli.cli.options import Argument, JsonOption, command, new_app
from bgcli.models import DEFAULT_METHOD, METHODS, method_named
from bgcli.models.reference import (
    PARAMETER_COLUMNS,
    describe,
    facts,
    parameter_rows,
    reference_page,
)
from bgcli.options import option
from bgcli.presets import preset_names

app = new_app()


class AlgosOptions(JsonOption):
    markdown: bool = option(False, "Print the whole reference.", flags=("--markdown",))


@command(app)
def algos(
    name: Annotated[str | None, Argument("NAME", "A method.")] = None,
    *,
    options: AlgosOptions,
) -> None:
    """List the methods, or with a NAME, that method's parameters for --set."""
    methods = [method_named(name)] if name else list(METHODS.values())
    if options.json:
        described = {method.name: describe(method) for method in methods}
        print_json({"default": DEFAULT_METHOD, "algos": described, "presets": preset_names()})
    elif options.markdown:
        print(reference_page())
    elif name:
        print(f"{methods[0].name}: {methods[0].summary}\n{facts(methods[0])}")
        print_table(PARAMETER_COLUMNS, parameter_rows(methods[0]))
    else:
        rows = [
            (
                method.name + " (default)" * (method.name == DEFAULT_METHOD),
                "yes" if method.marks_shadows() else "no",
                method.summary,
            )
            for method in methods
        ]
        print_table(["method", "shadows", "summary"], rows)
        print("`bgcli algos NAME` lists a method's parameters.")
        print(f"Presets for --config: {', '.join(preset_names())}.")
