"""The commands for files and rules: `info`, `report`, `export`, `dataset` and `check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.text import printable
from ..training.defaults import shown
from .common import Cluster, GameName, Jobs, Json, Networks, Seed, print_json, quiet_stdout

CheckpointName = Annotated[
    str, Argument(metavar="CHECKPOINT", help="A checkpoint, a run, or a game's name for its shipped network.")
]


def info(checkpoint: CheckpointName, json: Json = False) -> None:
    """Say what a checkpoint is, and how it was trained."""
    from ..agents.networks.checkpoint import checkpoint_path, read_checkpoint

    found = read_checkpoint(checkpoint_path(checkpoint))
    header = found.header
    size = found.path.stat().st_size
    weights = found.weight_count
    if json:
        return print_json({**header, "path": str(found.path), "bytes": size, "weights": weights})
    described = dict(header["network"])
    network = ", ".join(
        [
            described.pop("name"),
            *(f"with a {key}" if value is True else f"{key} {shown(value)}" for key, value in described.items()),
        ]
    )
    lines = [
        f"File     {found.path} ({size / 1e6:.1f} MB, format version {header['version']}, checksum correct)",
        f"Game     {header['game']}",
        f"Network  {network}; {weights:,} weights",
        f"Trained  on {header['steps']:,} moves, seed {header['seed']}",
        "Settings",
        *(f"  {key} = {value}" for key, value in header["config"].items()),
    ]
    print("\n".join(map(printable, lines)))


def report(
    path: Annotated[
        str,
        Argument(metavar="PATH", help="A run, a checkpoint, an experiment, or a game's name for its shipped network."),
    ],
    out: Annotated[
        Path | None, Option(metavar="FILE.html", help="The page to write.  [default: report.html in the folder]")
    ] = None,
    figures: Annotated[Path | None, Option(metavar="DIR", help="Save each picture in this folder too.")] = None,
    games: Annotated[
        int | None, Option(metavar="N", help="Games in each match.  [default: 200, or fewer at a slow game]")
    ] = None,
    seed: Seed = 0,
    game: Annotated[str | None, Option(metavar="py:MODULE:NAME", help="The game, if it is your own.")] = None,
    network: Networks = None,
    json: Json = False,
) -> None:
    """Write one page about a run, a checkpoint or an experiment."""
    from ..exporting.report import report as write_report

    with quiet_stdout():
        result = write_report(
            path, out, figures=figures, games=games, seed=seed, game=game, network=network, progress=True
        )
    if json:
        return print_json(result)
    print(f"Wrote {printable(result.path)} ({result.bytes / 1e6:.1f} MB). Open it in a browser.")
    if result.figures:
        print(printable(f"Its {len(result.figures)} figures are in {figures}"))


def export(
    checkpoint: CheckpointName,
    out: Annotated[
        Path, Argument(metavar="FILE", help="NAME.html for a page, NAME.onnx, or NAME.py for Kaggle's ConnectX.")
    ],
    force: Annotated[bool, Option("--force", help="Replace FILE if it exists.")] = False,
    search: Annotated[bool, Option("--search", help="Let the Kaggle agent look ahead in its time.")] = False,
    network: Networks = None,
    json: Json = False,
) -> None:
    """Write a network as a page that plays, as ONNX, or as a Kaggle ConnectX agent."""
    from ..agents.networks.checkpoint import checkpoint_path
    from ..exporting.export import export as write_export

    with quiet_stdout():
        write_export(checkpoint_path(checkpoint), out, network=network, force=force, search=search)
    size = out.stat().st_size
    if json:
        return print_json({"path": str(out), "bytes": size})
    print(f"Wrote {printable(str(out))} ({size / 1e6:.1f} MB)")


def dataset(
    game: GameName,
    out: Annotated[Path, Argument(metavar="OUT.npz", help="The file to write, which numpy.load opens.")],
    games: Annotated[
        int | None, Option(metavar="N", help="Games to play, or the most to read.  [default: 1,000, or all]")
    ] = None,
    player: Annotated[
        list[str] | None, Option(metavar="SPEC", help="Who plays; repeat for several, who all meet.  [default: random]")
    ] = None,
    files: Annotated[
        list[Path] | None, Option("--from", metavar="FILE...", help="Read the games from these files or folders.")
    ] = None,
    label: Annotated[str | None, Option(metavar="SPEC", help="Store this player's value for every action.")] = None,
    max_empty: Annotated[
        int | None, Option(metavar="N", help="Begin a game's rows once at most this many squares are empty.")
    ] = None,
    opening_plies: Annotated[
        int | None, Option(metavar="K", help="Random plies that open each game.  [default: as in match]")
    ] = None,
    openings: Annotated[Path | None, Option(metavar="FILE", help="Start from these move lists, one a line.")] = None,
    seed: Seed = 0,
    jobs: Jobs = 0,
    cluster: Cluster = None,
    network: Networks = None,
    force: Annotated[bool, Option("--force", help="Replace OUT.npz if it exists.")] = False,
    json: Json = False,
) -> None:
    """Write games as NumPy arrays, with a row for each ply."""
    from ..evaluation import datasets

    with quiet_stdout():
        result = datasets.dataset(
            game,
            out,
            games,
            player=player or None,
            files=files or None,
            label=label,
            max_empty=max_empty,
            opening_plies=opening_plies,
            openings=openings,
            seed=seed,
            jobs=jobs,
            cluster=cluster,
            network=network,
            force=force,
            progress=True,
        )
    if json:
        return print_json(result)
    print(
        f"Wrote {printable(result.path)}: {result.rows:,} rows of {result.games:,} games ({result.bytes / 1e6:.1f} MB)"
    )


def check(
    game: GameName,
    games: Annotated[int, Option(metavar="N", help="How many random games to play.")] = 1000,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Test a game's rules with random games."""
    from ..games import checking

    with quiet_stdout():
        result = checking.check(game, games, seed=seed)
    if json:
        return print_json(vars(result))
    print(f"{result.game}: no rule was broken in {result.games:,} random games.")
    print(f"The first player won {result.first_wins:,} and lost {result.second_wins:,}, with {result.draws:,} draws.")
    print(f"A game took {result.plies / result.games:.1f} plies on average, and {result.longest} at most.")
    print(f"Symmetries tested, besides the board as it is: {result.symmetries - 1}.")
    if result.compared:
        print(f"Plain Python agreed with the compiled rules in all {result.compared:,} games that it followed.")
