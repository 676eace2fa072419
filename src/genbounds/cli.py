"""The ``genbounds`` command. Each subcommand imports what it needs, so that --help is quick."""

import json
import os
import re
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from genbounds import __version__
from genbounds.core.errors import GenboundsError, suggestion
from genbounds.core.text import printable
from genbounds.store.layout import (
    CHANGES_VARIABLE,
    CONFIG_VARIABLE,
    DISPLAY_VARIABLE,
    workflow_root,
)

app = typer.Typer(
    help="Train networks, and evaluate generalization bounds and certificates on them. Start with "
    "`genbounds init`, which writes a config, and then `genbounds run genbounds.yaml`.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ConfigArgument = Annotated[
    Path | None, typer.Argument(help="A config file. Without one, the default studies are taken.")
]
StudyOption = Annotated[
    list[str] | None,
    typer.Option("--study", metavar="NAME", help="Take only this study. It may be repeated."),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a setting in every study, as train.lr=0.1. It may be repeated.",
    ),
]
PLAIN_FLAG = re.compile(r"-[a-zA-Z]*n[a-zA-Z]*|--(dry-?run|logger.*|debug.*|list.*|lint|touch)")
"""With these, Snakemake's own output is what the user is after."""
LIMIT_FLAG = re.compile(r"-[a-zA-Z]*[cj](\d*|all|unlimited)|--jobs(=.*)?")
DEFAULT_FLAGS = ("--rerun-triggers=mtime", "--nolock", "--ignore-incomplete", "--keep-going")
"""These are what profiles/default sets. As flags, they hold in any folder and print no notice."""
CONFIG_SUFFIXES = (".yaml", ".yml", ".json")
OWN_CONFIG = Path("genbounds.yaml")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"genbounds {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def _mention_own_config(config: Path | None, command: str) -> None:
    if config is None and OWN_CONFIG.exists():
        advice = f"For your own: genbounds {command} {OWN_CONFIG}"
        typer.echo(f"No config was named, so this takes the default one. {advice}", err=True)


def split_config(arguments: list[str]) -> tuple[Path | None, list[str]]:
    """The config, wherever it stands among flags that only Snakemake knows, and the rest."""
    for index, argument in enumerate(arguments):
        before = arguments[index - 1] if index else ""
        named = argument.endswith(CONFIG_SUFFIXES) and not before.endswith("-config")
        if not argument.startswith("-") and (index == 0 or named):
            start = index - 1 if before in ("--configfile", "--configfiles") else index
            return Path(argument), arguments[:start] + arguments[index + 1 :]
    return None, arguments


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    options_metavar="[CONFIG] [OPTIONS] [SNAKEMAKE FLAGS]",
)
def run(
    context: typer.Context,
    cores: Annotated[
        str | None, typer.Option(help="How many cores to use. By default, all.")
    ] = None,
    profile: Annotated[
        str | None,
        typer.Option(help="Submit to a cluster: slurm, or the folder of a Snakemake profile."),
    ] = None,
    study: StudyOption = None,
    settings: SetOption = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Show Snakemake's own output, and every job's.")
    ] = False,
) -> None:
    """Run a config's studies, and print their findings. Results that are cached are reused. Other
    flags, such as --dry-run, go to Snakemake."""
    config, flags = split_config(context.args)
    _mention_own_config(config, "run")
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(workflow_root() / "Snakefile")]
    command += ["--workflow-profile", "none", *DEFAULT_FLAGS]
    if config is not None:
        os.environ[CONFIG_VARIABLE] = str(config)  # so that Snakemake's own reader never sees it
    if study or settings:
        os.environ[CHANGES_VARIABLE] = json.dumps(
            {"studies": study or [], "settings": settings or []}
        )
    if not (verbose or any(map(PLAIN_FLAG.fullmatch, flags))):
        os.environ[DISPLAY_VARIABLE] = "1"
        flags = [*flags, "--logger", "genbounds"]
    if profile == "slurm" and not Path(profile).is_dir():
        profile = str(workflow_root() / "workflow" / "profiles" / "slurm")
    if profile is not None:
        command += ["--profile", profile]
    if cores is not None or (profile is None and not any(map(LIMIT_FLAG.fullmatch, flags))):
        command += ["--cores", cores or "all"]
    os.environ["PYTHONSAFEPATH"] = "1"  # or a random.py in this folder would replace Python's own
    os.execv(sys.executable, [*command, *flags])


@app.command()
def init(
    path: Annotated[Path, typer.Argument(help="The config file to write.")] = OWN_CONFIG,
    like: Annotated[
        str, typer.Option(help="The name of a shipped config to copy, such as blog.")
    ] = "starter",
) -> None:
    """Write a commented config to start from."""
    from genbounds.core.atomic import write_bytes

    shipped = {file.stem: file for file in sorted((workflow_root() / "config").glob("*.yaml"))}
    like = Path(like).stem if like.endswith(".yaml") else like
    if like not in shipped:
        raise GenboundsError(f"No shipped config is called {like!r}. {suggestion(like, shipped)}")
    if path.exists():
        raise GenboundsError(f"{path} exists and is left as it is. Name another file.")
    write_bytes(path, shipped[like].read_bytes())
    typer.echo(f"Wrote {path}. Run it with: genbounds run {path}")


@app.command()
def status(
    config: ConfigArgument = None, study: StudyOption = None, settings: SetOption = None
) -> None:
    """Show what is finished, running, resumable or missing in each study, and the disk used."""
    from genbounds.pipeline.build import build_plan
    from genbounds.pipeline.config.changes import Changes
    from genbounds.pipeline.config.load import load_file
    from genbounds.pipeline.status import status_text

    _mention_own_config(config, "status")
    typer.echo(status_text(build_plan(load_file(config, Changes(study or [], settings or [])))))


@app.command()
def clean(
    config: ConfigArgument = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete what is listed.")] = False,
) -> None:
    """List the cached files that neither the config nor a study in its results folder needs."""
    from genbounds.pipeline.clean import delete_unused, unused_files
    from genbounds.pipeline.config.load import load_file
    from genbounds.pipeline.status import size_text

    sizes = (delete_unused if delete else unused_files)(load_file(config))
    for path, size in sizes.items():
        typer.echo(f"{size_text(size):>10}  {path}")
    total = f"{len(sizes)} unused files, {size_text(sum(sizes.values()))}"
    if delete:
        typer.echo(f"Deleted {total}.")
    else:
        typer.echo(f"{total}. Add --delete to delete them." if sizes else "No unused files.")


@app.command()
def verify(
    target: Annotated[
        Path,
        typer.Argument(
            help="A config, a results folder, a study's folder, a posterior or a saved certificate."
        ),
    ] = Path("results"),
    draws: Annotated[
        int,
        typer.Option(
            min=1, help="How many fresh networks to draw for each stochastic certificate."
        ),
    ] = 200_000,
    data: Annotated[
        Path | None,
        typer.Option(help="For a certificate without its examples, an .npz file with x and y."),
    ] = None,
) -> None:
    """Check certificates with a second implementation. It exits with 1 on a mismatch or stale
    results, and with 2 if a certificate could not be checked in full."""
    from genbounds.pipeline.audit import verdicts_on_config, verdicts_on_results
    from genbounds.verify.audit import summary

    is_config, verdicts = target.suffix in CONFIG_SUFFIXES, []
    judge = verdicts_on_config if is_config else partial(verdicts_on_results, data=data)
    for verdict in judge(target, draws):
        verdicts.append(verdict)
        typer.echo(str(verdict))
    typer.echo(summary(verdicts))
    if any(verdict.failed for verdict in verdicts):
        raise typer.Exit(1)
    if not any(verdict.word == "ok" for verdict in verdicts):
        raise GenboundsError(f"{target} has no certificate that could be audited in full.")
    if unaudited := sum(verdict.is_unaudited for verdict in verdicts):
        raise GenboundsError(f"Certificates that could not be audited in full: {unaudited}.")


@app.command()
def export(
    results: Annotated[Path, typer.Argument(help="A results folder.")],
    study: Annotated[str, typer.Argument(help="The name of a study in it.")],
    file: Annotated[Path, typer.Argument(help="The HDF5 file to write.")],
    row: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="Take this row of certificates.csv, counted from 1. Its bound holds only if you "
            "did not choose the row by its value.",
        ),
    ] = None,
    examples: Annotated[
        Path | None,
        typer.Option(help="Leave the examples out of the file, and write them to this .npz file."),
    ] = None,
) -> None:
    """Write a study's smallest certificate and its predictor to one file. `genbounds verify` checks
    that file, and genbounds.load opens it in Python."""
    from genbounds.core.rounding import rounded
    from genbounds.shipping.export import export as write

    found = write(results, study, file, row, examples)
    claim = f"{found['risk']} ≤ {rounded(found['certificate'], up=True)}"
    typer.echo(
        printable(
            f"Wrote {file}: {claim} at confidence {found['confidence']}, for {found['subject']}."
        )
    )


def main() -> None:
    try:
        app()
    except GenboundsError as error:
        print(*map(printable, str(error).split("\n")), sep="\n", file=sys.stderr)
        sys.exit(2)
