"""The ways in: Gymnasium's ids, and `pettingzoo_env`."""

from typing import TYPE_CHECKING, Any

import gymnasium

from ..core.errors import import_extra
from ..games.registry import GAMES, make_game

if TYPE_CHECKING:
    from ..games.game import Game


def pettingzoo_env(game: "Game | str", render_mode: str | None = None, **options: Any) -> Any:
    """The game as a PettingZoo AEC environment. It needs the `pettingzoo` extra."""
    import_extra("pettingzoo", "pettingzoo")
    from .aec import wrapped_env

    return wrapped_env(make_game(game), render_mode, options)


def register_environments() -> None:
    ids = {f"{title}-v1": {"game": game} for game, title in GAMES.items()}
    for name, arguments in {**ids, "Game-v1": {}}.items():
        if f"plyground/{name}" not in gymnasium.registry:
            gymnasium.register(
                f"plyground/{name}",
                entry_point=f"{__package__}.single:BoardEnv",
                vector_entry_point=f"{__package__}.vector:BoardVectorEnv",
                kwargs=arguments,
                order_enforce=False,  # The environment does that itself.
                disable_env_checker=True,  # The tests run the full checker; this one would only slow each step.
            )
