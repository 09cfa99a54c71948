"""What a caller asks of a run, sorted into what a run stores and what only the caller's code can give."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..core.files import File
from ..core.user_code import names_code
from .config import checked_settings
from .hooks import NO_HOOKS, Hooks
from .run.starting import merged_settings
from .settings import SETTINGS


@dataclass(frozen=True)
class Request:
    settings: dict[str, Any]  # checked
    user_network: Any  # a module, a class or a py: spec
    hooks: Hooks

    @classmethod
    def of(cls, keywords: Iterable[tuple[str, Any]]) -> "Request":
        """From keywords of `train`. An `optimizer` or a `network` is a setting if it is a built-in name."""
        plain, hooks, user_network = [], {}, None
        for key, value in keywords:
            if key in vars(NO_HOOKS) and not (key in SETTINGS and isinstance(value, str)):
                hooks[key] = value
            elif key == "network" and value is not None and (names_code(value) or not isinstance(value, str)):
                plain.append((key, "custom"))
                user_network = value
            else:
                plain.append((key, value))
        return cls(checked_settings(plain), user_network, Hooks(**hooks))

    def over(self, file: File | None) -> "Request":
        """With a config file's settings beneath its own."""
        return dataclasses.replace(self, settings=merged_settings(self.settings, file))
