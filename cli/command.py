"""What every command does with its flags."""

import collections
from typing import Any

from typer.core import TyperCommand, TyperOption

from ..core.errors import report_repeat


class Command(TyperCommand):
    """Of a repeated flag that takes one value, the last counts, so a script can override its own. This says so."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, order = self.make_parser(ctx).parse_args(args=list(args))
        for flag, count in collections.Counter(order).items():
            if count > 1 and isinstance(flag, TyperOption) and not flag.multiple and not flag.is_flag:
                report_repeat(flag.opts[0], values[flag.name])
        return super().parse_args(ctx, args)
