"""Pay the agent a little for each move in Connect4's centre column, on top of the game's result."""

import plyground


def favour_the_centre(plies):
    return plies.rewards + 0.05 * (plies.actions == 3)


if __name__ == "__main__":
    run = plyground.train("connect4", reward=favour_the_centre, steps=200_000, seed=0)
    print(f"Against random: {plyground.match('connect4', run.checkpoint, 'random', games=100).score}")
