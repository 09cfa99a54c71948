"""Play a match of your own at each milestone, and stop training once the network is good enough."""

import plyground


def good_enough(metrics, player):
    result = plyground.match("connect4", player, "alphabeta:depth=1", games=100)
    print(f"{metrics['steps']:,} plies: {result.score:.2f} against alpha-beta at depth 1")
    return result.interval[0] > 0.5


if __name__ == "__main__":
    run = plyground.train("connect4", callback=good_enough, steps=2_000_000, milestones=20, seed=0)
    print(f"Stopped after {run.steps:,} plies. Saved {run.checkpoint}")
