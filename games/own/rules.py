"""How kernels reach a user's rules: through the addresses of compiled functions.

So one cached copy of each kernel serves every user's game, and none holds code that an edit could make stale.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ...core.errors import RulesError
from ...core.jit import implements, inline, kernel
from ...core.lanes import scratch
from ..rules import play, result_of, status

# What is asked of the rules. Each answer is written into `ANSWER_WORDS` words.
STATUS, RESULT, PLAY, EVALUATE, PLANES = range(5)
ANSWER_WORDS = 8
# (question, own, other, action, answer) to whether it went well.
SIGNATURE = types.int64(types.int64, types.int64, types.int64, types.int64, types.CPointer(types.int64))

owners: dict[int, Any] = {}  # each compiled game's definition, by its address


class OwnRules(NamedTuple):
    address: int
    planes: int  # how many the user gave

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (owners[self.address].game, "rules")  # An address means nothing in another process.


class FailedRuleError(RulesError):
    """Compiled code raises this with (address, question, own, other, action), and the definition finds the cause."""

    def __init__(self, first: Any, *call: int) -> None:
        super().__init__(owners[first].explain(*call) if call else first)


@intrinsic
def _call(typing: Any, address: Any, question: Any, own: Any, other: Any, action: Any, answer: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = ir.IntType(64)
        function = builder.inttoptr(args[0], ir.FunctionType(word, [word] * 4 + [word.as_pointer()]).as_pointer())
        return builder.call(function, [*args[1:5], context.make_array(answer)(context, builder, args[5]).data])

    return types.int64(*[types.int64] * 5, answer), emit


@numba.njit("void(int64, int64, int64, int64, int64)", _nrt=True)
def _fail(address: int, question: int, own: int, other: int, action: int) -> None:
    raise FailedRuleError(address, question, own, other, action)


@inline
def ask_rules(rules: OwnRules, question: int, own: int, other: int, action: int, answer: np.ndarray) -> None:
    if not _call(rules.address, question, own, other, action, answer):
        _fail(rules.address, question, own, other, action)


@implements(status, OwnRules)
def _status(rules: OwnRules, own: int, other: int) -> tuple[int, int]:
    answer = scratch(np.int64, ANSWER_WORDS)
    ask_rules(rules, STATUS, own, other, 0, answer)
    return answer[1], answer[0]


@implements(result_of, OwnRules)
def _result_of(rules: OwnRules, own: int, other: int) -> int:
    answer = scratch(np.int64, ANSWER_WORDS)
    ask_rules(rules, RESULT, own, other, 0, answer)
    return answer[0]


@implements(play, OwnRules)
def _play(rules: OwnRules, own: int, other: int, action: int) -> tuple[int, int]:
    answer = scratch(np.int64, ANSWER_WORDS)
    ask_rules(rules, PLAY, own, other, action, answer)
    return answer[0], answer[1]


@kernel
def ask_once(rules: OwnRules, question: int, own: int, other: int) -> None:
    ask_rules(rules, question, own, other, 0, scratch(np.int64, ANSWER_WORDS))
