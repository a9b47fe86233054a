"""The `fightcam` command. It imports only the command asked for, so the camera loads no training code."""

import importlib
import logging
import os
import sys

import click

from fightcam.errors import FightcamError

COMMANDS = {
    "init": "Write a short first YAML file.",
    "discover": "Find network cameras, and add one to the YAML file.",
    "run": "Watch a camera and raise events.",
    "scan": "Find fights in video files.",
    "check-config": "Name the key and line of each mistake in a YAML file.",
    "doctor": "Check cameras, views, models, outputs, capacity, storage and clock.",
    "fetch": "Download and convert the video network ahead of its first use.",
    "test-alarm": "Raise an alert that is marked as a test.",
    "events": "List or export stored events.",
    "backup": "Write settings, events, marks and lessons to one file.",
    "restore": "Check a backup, and put it back.",
    "calibrate": "Propose a threshold from ordinary footage.",
    "phases": "Label each person's track: normal, pre-fight, fight, post-fight.",
    "shots": "Rank the violent shots of an edited video.",
    "train": "Train a model (--method fight, phases or shots).",
    "evaluate": "Measure a method on held-out scenes (--method fight, phases or shots).",
    "bench": "Time the motion stage, the verifier and the kernels on this machine.",
}
METHODS = ("fight", "phases", "shots")
_EXTRAS = {
    "joblib": "train",
    "matplotlib": "train",
    "scipy": "train",
    "sklearn": "train",
    "scenedetect": "shots",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[str, click.Command, list[str]]:
        name, *rest = args
        if name not in COMMANDS:
            ctx.fail(f"No such command {name!r}.")
        module = name.replace("-", "_")
        if name in ("train", "evaluate"):
            method, rest = _take_method(rest)
            module += f"_{method}"
        return name, importlib.import_module(f"fightcam.cli.commands.{module}").command, rest


def _take_method(args: list[str]) -> tuple[str, list[str]]:
    """Takes `--method` out of the arguments, as each method has a command with options of its own."""
    option = click.Option(["--method"], type=click.Choice(METHODS), default=METHODS[0])
    picker = click.Command(None, params=[option], add_help_option=False)
    context = picker.make_context("fightcam", args, ignore_unknown_options=True, allow_extra_args=True)
    return context.params["method"], context.args


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fightcam")
def cli() -> None:
    """Detects fights on the device and raises MQTT and GPIO events."""
    logging.basicConfig(format="%(levelname)s %(message)s")
    logging.getLogger("fightcam").setLevel(logging.INFO)


def main() -> None:
    # Our arrays are small: BLAS threads would only spin, and heat the board.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        cli(prog_name="fightcam")
    except (FightcamError, OSError) as error:
        sys.exit(f"error: {error}")
    except MemoryError:
        sys.exit("error: there is not enough memory; for scan, try --jobs 1, or else --verifier off")
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get(error.name or "")
        if extra is None:
            raise
        sys.exit(
            f'error: this needs the {extra} extra; in a fightcam checkout, run: pip install ".[{extra}]"'
        )
