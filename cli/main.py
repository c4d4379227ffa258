"""The `rigtrack` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import sys

import typer

from ..core.errors import RigtrackError
from . import analysing, editing, running, setting_up, simulating

app = typer.Typer(
    help="Track animals live at the rig, stream and record their trajectories, and report.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    running.demo,
    setting_up.init,
    setting_up.cameras,
    setting_up.calibrate,
    running.record,
    running.track,
    analysing.report,
    editing.edit,
    analysing.export,
    simulating.simulate,
    running.dashboard,
):
    app.command()(command)


def main() -> None:
    try:
        app()
    except RigtrackError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        place = f" {error.filename}" if error.filename else " a file"
        sys.exit(
            f"Error: Cannot use{place}: {error.strerror or error}. Check its path and permissions, and disk space."
        )
