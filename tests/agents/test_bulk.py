"""`act`, `action_values` and `load_network`, against the single calls."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
import torch
from helpers import DATA, MUST_PASS, late_position, noisy_network, python, random_game
from own_networks import plain

import plyground
from plyground import CheckpointError, PlayerError, PlygroundError, act, action_values, load_player, make_game
from plyground.agents.networks.checkpoint import checkpoint_bytes
from plyground.agents.networks.kinds import KINDS
from plyground.agents.networks.players import NetworkPlayer
from plyground.games.observations import read_observations

CONNECT4 = make_game("connect4")


def observed(positions):
    return np.stack([position.observation() for position in positions])


def analyzed(player, positions):
    values = np.full((len(positions), player.game.num_actions), -np.inf, np.float32)
    for row, position in zip(values, positions, strict=True):
        for action, value in player.analyze(position).action_values.items():
            row[action] = value
    return values


def agrees_with_single_calls(game, spec, positions, gives_values=True):
    player = load_player(spec, game, seed=3)
    actions = [player.act(position) for position in positions]
    values = gives_values and analyzed(load_player(spec, game, seed=3), positions)
    for given in (positions, observed(positions)):
        assert act(game, spec, given, seed=3).tolist() == actions
        if gives_values:
            found = action_values(game, spec, given, seed=3)
            assert found.dtype == np.float32 and np.array_equal(found, values)


@pytest.mark.parametrize(
    "spec",
    ["random", "first", "dqn", "dqn:level=3", "dqn:depth=2", "minimax:depth=3", "alphabeta:depth=5", "mcts:sims=30"],
)
def test_every_player_gives_what_its_single_calls_give(spec):
    positions = [one for seed in range(30 if spec == "dqn" else 3) for one in random_game(CONNECT4, seed)[:-1]]
    agrees_with_single_calls(CONNECT4, spec, positions, spec not in ("random", "first"))


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["solver", "dqn:solve=11", "engine:nodes=300"])
def test_so_do_the_players_that_solve(spec):
    agrees_with_single_calls(CONNECT4, spec, [late_position(CONNECT4, seed, 9 + seed) for seed in range(5)])


def test_a_forced_pass_draws_no_seed():
    game = make_game("othello")
    positions = [game.parse(MUST_PASS), *random_game(game, 0)[:-1]]
    agrees_with_single_calls(game, "random", positions, gives_values=False)
    agrees_with_single_calls(game, "dqn", positions)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["hex:size=5", "breakthrough", "checkers", "kalah", "go:size=5"])
def test_so_does_every_kind_of_game(name):
    game = make_game(name)
    positions = random_game(game, 0)[:-1]
    agrees_with_single_calls(game, "alphabeta:depth=2", positions)
    agrees_with_single_calls(game, NetworkPlayer(noisy_network(game), "noisy"), positions)


@pytest.mark.parametrize("opponent", [None, "random"])
@pytest.mark.parametrize("name", ["connect4", "othello", "hex:size=5", "gomoku", "breakthrough", "checkers", "kalah"])
def test_the_vector_environments_observations_are_taken_as_they_are(name, opponent):
    game = make_game(name)
    envs = gymnasium.make_vec("plyground/Game-v1", 8, game=game, opponent=opponent, illegal="raise")
    (observations, info), endings = envs.reset(seed=0), 0
    for step in range(130):
        going = info["action_mask"].any(axis=1)
        seen = read_observations(game, observations)
        assert (seen.states == envs.unwrapped._states)[going].all() and seen.is_ongoing[going].all()
        assert opponent or (seen.is_ongoing == going).all()
        observations, _, ended, _, info = envs.step(act(game, "random", observations, seed=step))
        endings += ended.sum()
    assert endings


def test_a_finished_game_has_no_legal_action():
    over = CONNECT4.parse("1212121")
    for given in ([over, CONNECT4.start()], observed([over, CONNECT4.start()]), ["1212121", ""]):
        assert np.isfinite(action_values(CONNECT4, "dqn", given)).sum(axis=1).tolist() == [0, 7]
    assert np.isinf(action_values(CONNECT4, "dqn", observed([over])[..., ::-1])).all()
    with pytest.raises(PlygroundError, match="position 1: the game is over"):
        act(CONNECT4, "dqn", [CONNECT4.start(), over])
    assert act(CONNECT4, "dqn", []).shape == (0,) and action_values(CONNECT4, "alphabeta:depth=5", []).shape == (0, 7)


@pytest.mark.slow
@pytest.mark.parametrize("first_wins", [False, True])
def test_a_users_game_needs_to_move_only_if_its_colours_matter_and_its_observations_hide_the_turn(first_wins):
    def takes_the_place(board, player, action):
        board.flat[action] = player

    def empty_cells(board, player):
        return np.flatnonzero(board == 0)

    def winner(board, player):
        return None if 0 in board else 1 if first_wins else board[0, 0]

    game = plyground.define_game("fill", 1, 3, empty_cells, takes_the_place, winner, can_pass=True)
    positions = random_game(game, 0)[:-1]
    given, seats = observed(positions), [one.to_move for one in positions]
    if first_wins:
        with pytest.raises(PlygroundError, match="give to_move="):
            act(game, "first", given)
    found = action_values(game, "alphabeta:depth=3", given, to_move=seats if first_wins else None)
    assert np.array_equal(found, analyzed(load_player("alphabeta:depth=3", game), positions))


class Own:
    def __init__(self):
        self.seen = []

    def act(self, position):
        self.seen.append(position)
        return position.legal_actions()[-1]

    def analyze(self, position):
        return plyground.Analysis(self.act(position), 0, {a: a / 2 for a in position.legal_actions()}, 0, 0, False)


def test_a_users_player_gets_positions():
    game, own = make_game("othello"), Own()
    positions = [game.parse(f"{MUST_PASS} pass"), game.parse("f5")]
    assert act(game, own, positions).tolist() == [one.legal_actions()[-1] for one in positions]
    assert own.seen[1].moves == positions[1].moves
    values = action_values(game, own, torch.tensor(observed(positions)).float(), to_move=[1, 1])
    assert own.seen[2:] == positions and np.array_equal(
        values == np.arange(65) / 2, [p.action_mask() for p in positions]
    )
    own.act = lambda position: 0
    with pytest.raises(PlayerError, match="illegal move"):
        act(game, own, positions)


def marked(*cells, value=1):
    observations = np.zeros((7000, 6, 7, 2))
    for cell in cells:
        observations[(-1, *cell)] = value
    return observations


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        (CONNECT4.start(), {}, "in a list"),
        (CONNECT4.start().observation(), {}, "in a list"),
        (np.zeros((3, 2, 6, 7)), {}, r"shape \(n, 6, 7, 2\), not an array of shape \(3, 2, 6, 7\)"),
        (None, {}, "not None"),
        ([CONNECT4.start(), make_game("tictactoe").start()], {}, "position 1: .* not one of tictactoe"),
        (["44", "48"], {}, "position 1: move 2"),
        ([CONNECT4.start()], {"to_move": 0}, "to_move is for observations"),
        (marked(), {"to_move": [0, 1]}, "each of the 7,000"),
        (marked((5, 0, 1)), {"to_move": 0}, "observation 6999 does not have the side to move"),
        (marked((5, 0, 0), (5, 0, 1)), {}, "observation 6999 is not one that connect4 gives"),
        (marked((5, 0, 1), value=0.5), {}, "observation 6999 is not one"),
        (marked((5, 0, 1), value=257), {}, "observation 6999 is not one"),
        (marked((4, 0, 1)), {}, "floating"),
        (marked((5, 0, 0)), {}, "plane 0 must hold"),
        (marked(), {"seed": -1}, "seed"),
        (marked(), {"network": plain}, "no player here"),
    ],
)
def test_bad_input_is_refused_with_the_cause(given, options, cause):
    with pytest.raises(PlygroundError, match=cause):
        act(CONNECT4, "first", given, **options)


def test_a_player_with_no_values_is_refused():
    with pytest.raises(PlygroundError, match="random gives no values"):
        action_values(CONNECT4, "random", [CONNECT4.start()])


@pytest.mark.slow
def test_torch_is_not_imported(tmp_path):
    code = (
        "import sys, plyground; plyground.act('connect4', 'dqn', ['4'])\n"
        "plyground.dataset('connect4', sys.argv[1], 2, label='dqn'); print('torch' in sys.modules)"
    )
    assert python(code, tmp_path / "a.npz") == "False\n"


def saved(network, path):
    path.write_bytes(checkpoint_bytes(network, {}, 0, 0))
    return path


@pytest.mark.parametrize(
    ("name", "kind"),
    [("connect4", "shipped"), ("connect4", "value-mlp"), ("hex:size=5", "pattern"), ("kalah", "pattern")],
)
def test_a_value_module_gives_the_players_values_and_learns(name, kind, tmp_path):
    game, checkpoint = make_game(name), name
    if kind != "shipped":
        checkpoint = saved(noisy_network(game) if kind == "pattern" else KINDS[kind].fresh(game, 16, 0), tmp_path / "a")
    module, position = plyground.load_network(checkpoint), random_game(game, 0)[4]
    after = [position.play(action) for action in position.legal_actions()]
    inputs, signs = (
        torch.tensor(observed(after)).float(),
        [1 if one.to_move == position.to_move else -1 for one in after],
    )
    values = action_values(game, "dqn" if kind == "shipped" else checkpoint, [position])[0, position.legal_actions()]
    assert not module.training and module(inputs).shape == (len(after), 1)
    assert module(inputs).tanh().detach().numpy()[:, 0] * signs == pytest.approx(values, abs=1e-4)
    if kind != "shipped":
        for twin in (copy.deepcopy(module), pickle.loads(pickle.dumps(module))):
            assert torch.equal(twin(inputs), module(inputs))
    (before := module(inputs).square().mean()).backward()
    torch.optim.SGD(module.parameters(), 1e-5).step()
    assert module(inputs).square().mean() < before


def test_a_hook_reads_the_pattern_networks_layers():
    module, seen = plyground.load_network(make_game("tictactoe")), []
    for layer in (module.sums, module.hidden):
        layer.register_forward_hook(lambda layer, inputs, output: seen.append(tuple(output.shape)))
    module(observed(random_game(make_game("tictactoe"), 0)[:3]))
    assert seen == [(3, module.table.shape[1]), (3, 32)]


def test_a_torch_checkpoint_gives_its_own_module_back(tmp_path):
    game = make_game("tictactoe")
    module, inputs = plyground.load_network(DATA / "checkpoint-v1-mlp.safetensors"), observed([game.start()])
    values = action_values(game, DATA / "checkpoint-v1-mlp.safetensors", inputs)
    assert module(torch.tensor(inputs).float()).tanh().detach().numpy() == pytest.approx(values, abs=1e-6)
    network = KINDS["custom"].fresh(game, 1, 5, plain)
    own = plyground.load_network(saved(network, tmp_path / "own"), network=plain)
    assert type(own) is type(network.module)
    assert all(map(torch.equal, own.parameters(), network.module.parameters()))
    with pytest.raises(CheckpointError, match="network="):
        plyground.load_network(tmp_path / "own")
    with pytest.raises(PlygroundError, match="no player here"):
        plyground.load_network("tictactoe", network=plain)
    with pytest.raises(CheckpointError, match="not for connect4"):
        plyground.load_network("tictactoe", game="connect4")
