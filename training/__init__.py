"""Training. To read the DQN, take `loop.py`, `dqn.py` and `replay.py`, in that order."""
