"""`report`: one HTML file about a run, a checkpoint or an experiment. It loads nothing, and names no folder."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..agents.networks.checkpoint import MODEL_FILE, Checkpoint, checkpoint_path, read_checkpoint
from ..agents.networks.network import Head, Network
from ..agents.networks.players import NetworkPlayer
from ..agents.specs import check_network_is_used, network_brought_by, seconds_a_move
from ..core.advice import in_callers_terms
from ..core.documents import Block, Heading, Picture, Shown, Table, as_html, escaped
from ..core.errors import PlygroundError, check_seed, os_errors, quote, whole_number
from ..core.files import File, check_output, write_whole
from ..core.progress import Bar
from ..evaluation.curves import curves_picture
from ..evaluation.matches import DEFAULT_GAMES, MAX_GAMES, evaluate, match_blocks, usual_opponents
from ..evaluation.parallel.pools import Roster
from ..evaluation.playing import GameTask, play_game
from ..evaluation.portrait import RANDOM_SHARE, Met, mistakes_by_phase, own_games, preferences, preferred_openings
from ..evaluation.review import given_games
from ..experiments.files import public_blocks
from ..experiments.folder import ExperimentFolder
from ..experiments.results import summarise
from ..experiments.runs import finished_seeds, run_curves
from ..games.game import Game
from ..games.position import move_list
from ..games.registry import built_in_named, make_game
from ..training.defaults import shown
from ..training.run.run import public_stored
from ..training.sizes import yardstick
from .figures import scene_at
from .report_figures import game_sheet, heat_map, mistake_interval, mistakes_chart

REPORT_FILE = "report.html"
_MARK = '<meta name="generator" content="Plyground report">'
_MATCH_SECONDS = 4  # that an opponent is expected to think in a match, at most
_FEWEST_GAMES = 20
_FRAMES = 6
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: white; max-width: 60rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ddd }
table { display: block; overflow-x: auto; border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums;
  overflow-wrap: normal }
caption { text-align: left; white-space: nowrap }
th, td { padding: 0.2rem 0.7rem; border-bottom: 1px solid #e4e4e4 }
figure { margin: 1rem 0; break-inside: avoid }
figcaption { font-size: 0.85rem }
@media print { figcaption { display: none } }
"""


@dataclass(frozen=True)
class Report(Shown):
    """It stands for its file wherever a path is taken, and a notebook shows all of it."""

    path: str
    bytes: int
    figures: list[str]  # the files of those that were saved singly

    def __fspath__(self) -> str:
        return self.path

    def _repr_html_(self) -> str:
        page = Path(self.path).read_text(encoding="utf-8")
        return page.partition("<body>")[2].partition("</body>")[0]


class _Subject(NamedTuple):
    """What a report is about."""

    title: str
    game: str
    out: Path  # where the report goes by default
    training: list[Block]  # how it learned
    checkpoint: Checkpoint | None
    settings: Table


def report(
    path: Any,
    out: File | None = None,
    *,
    figures: File | None = None,
    games: int | None = None,
    seed: int = 0,
    game: Game | str | None = None,
    network: Any = None,
    progress: bool = False,
) -> Report:
    """Write one page about a run, a checkpoint or an experiment, from its path or its result.

    `figures` is a folder that gets each picture as a file too. `games` is the length of each match. `game` and
    `network` are needed only if they are your own.
    """
    check_seed(seed)
    if games is not None:
        whole_number("games", games, 1, MAX_GAMES)
    subject = _subject(getattr(path, "folder", path))
    file = subject.out if out is None else Path(out).expanduser()
    _check_page_path(file)
    folder = None if figures is None else Path(figures).expanduser()
    if folder is not None and folder.exists() and not folder.is_dir():
        raise PlygroundError(f"{folder} is a file, and the figures need a folder")

    blocks = list(subject.training)
    if subject.checkpoint is not None:
        rules = _game_of(subject, game)
        check_network_is_used([subject.checkpoint.path], rules, network)
        loaded = subject.checkpoint.network(rules, network_brought_by(path) if network is None else network)
        with Bar("Reporting", 5, progress) as bar:
            for done, section in enumerate(_sections(loaded, games, seed, bar), start=1):
                blocks += section
                bar.update(done, "")
    blocks += [Heading("Settings"), subject.settings]

    page = _page(subject.title, blocks).encode()
    _check_page_path(file)
    write_whole(file, page)
    pictures = [block for block in blocks if isinstance(block, Picture)]
    return Report(str(file), len(page), [] if folder is None else _save_singly(pictures, folder))


def _check_page_path(file: Path) -> None:
    if file.suffix.lower() not in (".html", ".htm"):
        raise PlygroundError(f"a report's name must end in .html, and {file} does not")
    check_output(file, "a report", lambda head: _MARK.encode() in head)


def _save_singly(pictures: Sequence[Picture], folder: Path) -> list[str]:
    with os_errors(f"make the folder {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
    for picture in pictures:
        check_output(folder / picture.name, "a PNG picture", re.compile(rb"\x89PNG").match)
        write_whole(folder / picture.name, picture.data)
    return [str(folder / picture.name) for picture in pictures]


def _page(title: str, blocks: Sequence[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Picture):
            link = f'<a download="{block.name}" href="{block.address}">Save {block.name}</a>'
            parts.append(f"<figure>{block.as_html()}<figcaption>{link}</figcaption></figure>")
        else:
            parts.append(as_html([block]))
    body = "\n".join(parts)
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
{_MARK}
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escaped(title)}</title>
<link rel="icon" href="data:,">
<style>{_STYLE}</style>
</head>
<body>
<h1>{escaped(title)}</h1>
{body}
</body>
</html>
"""


def _subject(given: Any) -> _Subject:
    if not isinstance(given, str | os.PathLike):
        raise PlygroundError(f"a report is about the path of a run, a checkpoint or an experiment, not {quote(given)}")
    path = Path(os.path.expanduser(given))
    if ExperimentFolder(path).holds_a_plan():
        return _experiment(ExperimentFolder(path))
    if path.is_dir() and not (path / MODEL_FILE).exists():
        raise PlygroundError(f"{path} is neither a run nor an experiment: it has no {MODEL_FILE} and no plan.json")
    return _run_or_checkpoint(read_checkpoint(path if path.exists() else checkpoint_path(os.fspath(given))))


def _run_or_checkpoint(checkpoint: Checkpoint) -> _Subject:
    header = checkpoint.header
    is_run = checkpoint.path.name == MODEL_FILE
    name = checkpoint.path.resolve().parent.name if is_run else checkpoint.path.stem
    blocks: list[Block] = [
        f"This is the {checkpoint.description['name']} network, with {checkpoint.weight_count:,} weights, after "
        f"{header['steps']:,} plies of training with the seed {header['seed']}. It plays with no search throughout."
    ]
    if is_run and (curves := run_curves(checkpoint.path.parent)):
        blocks += [
            Heading("Learning curves"),
            "Each point is a snapshot, scored during the run. A band is a 95% interval for that snapshot's games, and "
            "another seed may lie outside it.",
            curves_picture(curves),
        ]
    out = checkpoint.path.with_name(REPORT_FILE) if is_run else Path(f"{name}-{REPORT_FILE}")
    settings = _settings_table(["Value"], [header["config"]])
    return _Subject(f"{header['game']}: {name}", header["game"], out, blocks, checkpoint, settings)


def _experiment(folder: ExperimentFolder) -> _Subject:
    outline = folder.outline()
    seeds = finished_seeds(folder, len(outline.arms))
    if not seeds:
        raise PlygroundError(f"{folder.path} has no seed yet that every arm has finished: repeat the experiment")
    result = summarise(outline, seeds, folder)
    blocks = public_blocks(result, [arm.settings for arm in outline.arms])
    stored = [arm for arm in result.arms if all(Path(run, MODEL_FILE).exists() for run in arm.runs)]
    checkpoint = None
    if stored:
        best = max(stored, key=lambda arm: arm.mean)
        middle = int(np.argsort(best.scores, kind="stable")[(seeds - 1) // 2])
        checkpoint = read_checkpoint(best.runs[middle])
        blocks.append(
            f"The next sections are about one network, with no search: that of seed {middle + 1} of {best.name}. Of "
            "the arms whose networks are stored, that has the highest score, and this run has its median score."
        )
    settings = _settings_table([arm.name for arm in outline.arms], [arm.settings for arm in outline.arms])
    title = f"{outline.game}: {folder.path.resolve().name}"
    return _Subject(title, outline.game, folder.path / REPORT_FILE, blocks, checkpoint, settings)


def _settings_table(columns: Sequence[str], settings: Sequence[Mapping[str, Any]]) -> Table:
    public = [public_stored(one) for one in settings]
    names = dict.fromkeys(name for one in public for name in one)
    rows = [[name, *(shown(one[name]) if name in one else "" for one in public)] for name in names]
    return Table(["Setting", *columns], rows, text_columns=range(1 + len(columns)))


def _game_of(subject: _Subject, given: Game | str | None) -> Game:
    game = built_in_named(subject.game) if given is None else make_game(given)
    if game is None:
        how = in_callers_terms("name it with --game py:MODULE:NAME", "give it as game=")
        raise PlygroundError(f"this is for a game of your own, {subject.game}: {how}")
    return game


def _sections(network: Network, games: int | None, seed: int, bar: Bar) -> Iterator[list[Block]]:
    player = NetworkPlayer(network, "The network")
    bar.update(0, "matches")
    yield _matches(player, games, seed)
    met = own_games(network, seed)
    yield _squares(network, met)
    yield _openings(network)
    bar.update(3, "solving")
    yield _mistakes(network, met)
    yield _game(player, seed)


def _matches(player: NetworkPlayer, games: int | None, seed: int) -> list[Block]:
    """Where the searches are slow, the matches are shorter, and a search that would be too slow even so is left out."""
    game = player.game
    affordable = {
        spec: _MATCH_SECONDS / (1e-9 + seconds_a_move(game, spec) * game.knowledge.game_length / 2)
        for spec in usual_opponents(game)
        if not spec.startswith("mcts")
    }
    against = [spec for number, spec in enumerate(affordable) if number < 2 or affordable[spec] >= _FEWEST_GAMES]
    most = DEFAULT_GAMES * min(1.0, 100 / game.knowledge.game_length)
    games = games or int(max(_FEWEST_GAMES, min(most, *(affordable[spec] for spec in against))))
    return [
        Heading("Against random and alpha-beta"),
        "Each random opening is played from both seats. First and Second are the scores from each, and a draw counts "
        "as half a win.",
        *match_blocks(evaluate(game, player, against, games, seed=seed).results),
    ]


def _squares(network: Network, met: Met) -> list[Block]:
    liked = preferences(network, met)
    heading = Heading("What it thinks of each square")
    if not liked.positions:
        return [heading, "No position of its games had a choice of moves."]
    blocks: list[Block] = [
        heading,
        f"The network played {met.games.max() + 1} games against itself from random openings, with {RANDOM_SHARE:.0%} "
        f"of the later moves random too. In {liked.positions:,} of those positions, each legal move's value was "
        "compared with the mean of them all. It likes moves to blue squares, and dislikes moves to red ones. "
        "The figure for a square that few games reach is rough.",
        heat_map(network.game, liked),
    ]
    if network.head is Head.POLICY:
        blocks.append("This network has a policy, so its values rank the moves, and only the best one is an estimate.")
    return blocks


def _openings(network: Network) -> list[Block]:
    game = network.game
    rows = [
        [move_list(game, one.position.moves), f"{one.value:+.3f}", f"{one.given_up:.3f}", move_list(game, one.line)]
        for one in preferred_openings(network)
    ]
    return [
        Heading("Its preferred openings"),
        "Its favourite comes first, and mirror images count as one. The value is for the first player. What is given "
        "up is how much less it thinks of the opening's moves than of the best ones.",
        Table(["Opening", "Value", "Given up", "It would go on"], rows, text_columns=(0, 3)),
    ]


def _mistakes(network: Network, met: Met) -> list[Block]:
    phases = mistakes_by_phase(network, met)
    heading = Heading("Its mistakes")
    if not phases:
        return [heading, "The solver cannot tell the exact result of enough positions from any phase of its games."]
    rows = [
        [
            f"{phase.first_ply}-{phase.last_ply}",
            phase.positions,
            phase.mistakes,
            f"{phase.mistakes / phase.positions:.1%}",
            "{:.1%} to {:.1%}".format(*mistake_interval(phase)),
            phase.unsolved,
        ]
        for phase in phases
    ]
    return [
        heading,
        "A mistake is a move that turns a won position into a drawn or lost one, or a drawn one into a loss. The "
        "positions are those of the same games that are not lost and have a choice, at most one from each game in a "
        "phase. A phase is left out if the solver cannot tell nearly all of its positions, or if few games reach it.",
        mistakes_chart(phases),
        Table(["Plies", "Positions", "Mistakes", "Rate", "95% interval", "Unsolved"], rows),
    ]


def _game(player: NetworkPlayer, seed: int) -> list[Block]:
    game = player.game
    opponent = yardstick(game)
    with Roster() as roster:
        record = play_game(GameTask(game, (roster.add(game, player), opponent), "", seed % 2**53), roster)
    actions = [game.parse_action(move) for move in record.moves]
    stored = next(given_games(game, actions))
    plies = np.unique(np.linspace(0, len(actions), _FRAMES + 1).round().astype(int)[1:])
    outcome = {0: "won", 1: "lost", None: "drew"}[record.winner]
    player.reset(seed)
    return [
        Heading("A game"),
        f"The network moved first, as {game.seat_names[0]}, against {opponent}, and {outcome}. The numbers are its "
        "values for the side to move, with its choice in yellow.",
        game_sheet([scene_at(stored, int(ply), (), player) for ply in plies]),
        f"Moves: {move_list(game, actions)}",
    ]
