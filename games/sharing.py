"""How a solver's threads share one solve. They all run the same search, on one table that no lock guards.

A task is a state with the bar that its score is tested against. A thread marks each task that it enters. Another
thread that comes to a marked task puts that move off until its other moves are done, by when the table usually has the
result (ABDADA). A thread that finishes a task says so in the mark, and any other that is still inside it unwinds.

The marks are the table's last `MARKS` words. One that is overwritten costs time, and never changes a score.
"""

from typing import Any

import numpy as np

from ..core.kernels.bits import draw
from ..core.kernels.jit import inline

MARKS = 1 << 14
_MOST_TASKS = 128  # on one path

SHARING_FIELDS = [
    ("shared", np.int64),  # whether other threads solve too
    ("tasks", np.int64, (_MOST_TASKS,)),  # those that this thread is inside, the outermost first
    ("level", np.int64),  # their number
    ("overtaken", np.int64),  # the level of one that another thread has finished, counted from 1; or 0
]


@inline
def task_of(key: tuple[int, int], beta: int) -> int:
    return draw(draw(key[0], beta), key[1])


@inline
def _mark_of(table: np.ndarray, task: int) -> int:
    return len(table) - 1 - (task & MARKS - 1)


@inline
def is_taken(table: np.ndarray, task: int) -> bool:
    return bool(table[_mark_of(table, task)] == task)


@inline
def enter_task(work: Any, table: np.ndarray, task: int) -> None:
    work.tasks[work.level] = task
    work.level += 1
    table[_mark_of(table, task)] = task


@inline
def finish_task(work: Any, table: np.ndarray) -> None:
    """Call this once the innermost task's result is in the table."""
    work.level -= 1
    task = work.tasks[work.level]
    table[_mark_of(table, task)] = ~task


@inline
def is_overtaken(work: Any, table: np.ndarray) -> bool:
    """Whether another thread has finished a task that this one is inside. If so, what a child returned is no score."""
    for level in range(work.level):
        if not work.overtaken and table[_mark_of(table, work.tasks[level])] == ~work.tasks[level]:
            work.overtaken = level + 1
    return bool(work.overtaken != 0)


@inline
def abandon_task(work: Any, table: np.ndarray) -> bool:
    """Leave the innermost task unfinished. True if it is the one that was overtaken, so the table has its result."""
    is_the_one = work.overtaken == work.level
    work.level -= 1
    task = work.tasks[work.level]
    if is_taken(table, task):
        table[_mark_of(table, task)] = 0
    if is_the_one:
        work.overtaken = 0
    return bool(is_the_one and work.nodes <= work.limit)
