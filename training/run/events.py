"""A run's TensorBoard events. TensorBoard's own writer uses a thread, which turns a full disk into a traceback."""

import contextlib
import os
import time
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from ...core.errors import os_errors


class EventFile:
    def __init__(self, folder: Path, steps: int) -> None:
        self._path = folder / f"events.out.tfevents.{time.time():.6f}.{os.getpid()}"
        # START tells TensorBoard to forget the later steps of a killed run, which are about to be played again.
        self._write(
            Event(file_version="brain.Event:2"),
            Event(step=steps + bool(steps), session_log=SessionLog(status=SessionLog.START)),
        )

    def add(self, steps: int, values: dict[str, Any]) -> None:
        present = [Summary.Value(tag=tag, simple_value=value) for tag, value in values.items() if value is not None]
        self._write(Event(step=steps, summary=Summary(value=present)))

    def _write(self, *events: Any) -> None:
        with os_errors(f"write {self._path}"), contextlib.closing(RecordWriter(self._path.open("ab"))) as writer:
            for event in events:
                event.wall_time = time.time()
                writer.write(event.SerializeToString())
