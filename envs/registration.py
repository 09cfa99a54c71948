"""The Gymnasium ids."""

import gymnasium

from ..games.registry import GAMES


def register_environments() -> None:
    for game, title in GAMES.items():
        env_id = f"plyground/{title}-v0"
        if env_id not in gymnasium.registry:
            gymnasium.register(
                env_id,
                entry_point=f"{__package__}.single:BoardEnv",
                vector_entry_point=f"{__package__}.vector:BoardVectorEnv",
                kwargs={"game": game},
                disable_env_checker=True,  # The tests run the full checker; this one would only slow each step.
            )
