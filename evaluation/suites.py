"""A player's mistake rate on positions with known scores. A mistake worsens the exact result: win, draw or loss."""

import contextlib
import heapq
import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..agents.player import ForfeitError, ask, reset_player
from ..agents.specs import PlayerLike, check_network_is_used
from ..core.documents import Block, Shown, Table
from ..core.errors import PlygroundError, ResignedError, check_seed, whole_number
from ..core.files import MAX_FILES, File
from ..core.kernels.bits import derive_seed
from ..core.progress import Bar
from ..games.formats.suite_files import Problem, read_problems
from ..games.game import Game
from ..games.position import Position, turn_sign
from ..games.registry import make_game
from .parallel.jobs import Workers
from .parallel.pools import Roster, shown_name

MAX_POSITIONS = 1_000_000
# The solver's nodes for checking a file's score: of every position, and of one where the file alone shows a mistake.
_QUICK_CHECK = 10_000
_CLOSE_CHECK = 300_000


@dataclass(frozen=True)
class Mistake:
    file: str
    line: int
    position: str
    action: str
    score: int  # after that action
    best_score: int


@dataclass(frozen=True)
class FileResult:
    file: str
    positions: int
    mistakes: int
    rate: float


@dataclass(frozen=True)
class SuiteResult(Shown):
    game: str
    player: str
    positions: int
    mistakes: int
    rate: float
    files: list[FileResult]
    worst: list[Mistake]

    def _blocks(self) -> list[Block]:
        return suite_blocks(self)


def suite_blocks(result: SuiteResult) -> list[Block]:
    parts = [*result.files, FileResult("Total", result.positions, result.mistakes, result.rate)]
    rates = [[part.file, part.positions, part.mistakes, f"{part.rate:.2%}"] for part in parts]
    blocks: list[Block] = [Table(["File", "Positions", "Mistakes", "Rate"], rates)]
    if result.worst:
        rows = [
            [f"{Path(one.file).name}:{one.line}", one.action, f"{one.score:+}", f"{one.best_score:+}", one.position]
            for one in result.worst
        ]
        blocks.append(Table(["Worst mistakes", "Played", "Score", "Best", "Position"], rows, text_columns=(0, 4)))
    return blocks


@dataclass(frozen=True)
class ProblemTask:
    game: Game
    player: str
    file: str
    line: int
    problem: Problem
    seed: int


def _sign(score: int) -> int:
    return (score > 0) - (score < 0)


def _meant_by(score: int) -> range:
    """The exact scores that agree with a file's. Some files give only the result, as 1, 0 or -1."""
    return {1: range(1, 100), -1: range(-99, 0)}.get(score, range(score, score + 1))


def _contradiction(game: Game, score: int, finding: str) -> PlygroundError:
    hint = ", so its columns may count from 0 and not from 1" if game.action_kind == "columns" else ""
    return PlygroundError(f"the file's score {score} is not this position's: the solver finds that {finding}{hint}")


def _check_score(roster: Roster, position: Position, score: int, nodes: int, sign: int = 1) -> None:
    """Refuse a score that the solver disproves within `nodes`. With `sign` -1, it is for the other player."""
    found = roster.get(position.game, "solver").quick_score(position, sign * score - 1, sign * score + 1, nodes)
    if found is not None and sign * found not in _meant_by(score):
        raise _contradiction(position.game, score, f"it is {'more' if sign * found > score else 'less'}")


def try_problem(task: ProblemTask, roster: Roster) -> Mistake | None:
    game = task.game
    problem = task.problem
    position = game.parse(problem.position)
    player = roster.get(game, task.player)
    try:
        _check_score(roster, position, problem.score, _QUICK_CHECK)
        reset_player(player, task.seed)
        try:
            action = ask(player, position, shown_name(task.player))
        except ResignedError as error:
            if isinstance(error, ForfeitError):
                roster.forfeits.note(error)
            if problem.score < 0:
                return None
            lost = -game.knowledge.solvable.max_score
            return Mistake(task.file, task.line, problem.position, "resign", lost, problem.score)
        score = problem.action_scores.get(action)
        after = position.play(action)
        sign = turn_sign(position, after)
        if score is None:
            if problem.score < 0:  # In a lost position nothing is a mistake.
                return None
            solver = roster.get(game, "solver")
            outcome = sign * solver.outcome(after)  # The result alone is much cheaper than the score.
            if outcome == _sign(problem.score):
                return None
            if (solved := solver.score(position)) not in _meant_by(problem.score):
                raise _contradiction(game, problem.score, f"it is {solved}")
            score = sign * solver.score(after)
        elif _sign(score) < _sign(problem.score):
            _check_score(roster, position, problem.score, _CLOSE_CHECK)
            _check_score(roster, after, score, _CLOSE_CHECK, sign)
    except PlygroundError as error:
        raise type(error)(f"{task.file}, line {task.line}: {error}") from error
    if _sign(score) >= _sign(problem.score):
        return None
    return Mistake(task.file, task.line, problem.position, game.action_name(action), score, problem.score)


def _severity(mistake: Mistake) -> tuple[int, int]:
    return _sign(mistake.best_score) - _sign(mistake.score), mistake.best_score - mistake.score


def suite(
    game: Game | str,
    player: PlayerLike,
    files: File | Sequence[File],
    *,
    worst: int = 5,
    seed: int = 0,
    jobs: int = 1,
    progress: bool = False,
    network: Any = None,
    cluster: Any = None,
) -> SuiteResult:
    """Every file is read before any move is asked for. The solver supplies the scores that a file lacks."""
    game = make_game(game)
    seed = check_seed(seed)
    workers = Workers(jobs, cluster)
    check_network_is_used([player], game, network)
    worst = whole_number("worst", worst, 0, MAX_POSITIONS)
    paths = [Path(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
    whole_number("the number of files", len(paths), 1, MAX_FILES)
    problems = [list(itertools.islice(read_problems(game, path), MAX_POSITIONS + 1)) for path in paths]
    total = whole_number("the number of positions", sum(map(len, problems)), 1, MAX_POSITIONS)
    results: list[FileResult] = []
    mistakes: list[Mistake] = []
    with Roster(network) as roster, Bar("Testing", total, progress) as bar:
        key = roster.add(game, player)
        tasks = (
            ProblemTask(game, key, str(path), line, problem, derive_seed(seed, index))
            for path, listed in zip(paths, problems, strict=True)
            for index, (line, problem) in enumerate(listed)
        )
        with contextlib.closing(workers.run(try_problem, tasks, roster, total)) as answers:
            for path, listed in zip(paths, problems, strict=True):
                earlier = len(mistakes)
                for mistake in itertools.islice(answers, len(listed)):
                    bar.advance()
                    if mistake:
                        mistakes.append(mistake)
                count = len(mistakes) - earlier
                results.append(FileResult(str(path), len(listed), count, count / len(listed)))
            next(answers, None)  # Lets the workers close their players and leave by themselves.
    ranked = heapq.nlargest(worst, mistakes, key=_severity)
    return SuiteResult(game.name, shown_name(key), total, len(mistakes), len(mistakes) / total, results, ranked)
