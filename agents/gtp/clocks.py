"""Both sides' clocks as GTP describes them: main time, and then periods that each must hold a number of moves."""

from ..engine.clock import Clock


class GtpClocks:
    """A controller need not send `time_left`, so the time is counted here too."""

    def __init__(self) -> None:
        self.configure(0, 0, 0)

    def configure(self, main: float, period: float, moves: float) -> None:
        """By the protocol, a period with no moves means that there is no limit."""
        self._main, self._period = main, Clock(period, int(moves)) if period and moves else None
        self._is_timed = bool(self._period or (main and not period))
        self.restart()

    def restart(self) -> None:
        self._clocks = [Clock(self._main) if self._is_timed else None for _ in range(2)]

    def correct(self, seat: int, seconds: float, moves: float) -> None:
        """Whole seconds may have been rounded up, so our own count stands if it is just below them."""
        own = self._clocks[seat]
        is_rounded = own is not None and own.moves == moves and seconds - 1 < own.seconds < seconds
        if not is_rounded and (self._is_timed or seconds):
            self._clocks[seat] = Clock(seconds, int(moves))

    def of(self, seat: int) -> Clock | None:
        """What the next move may count on."""
        clock, period = self._clocks[seat], self._period
        if clock is not None and period is not None and not clock.moves and clock.share(60) < period.share(60):
            return period
        return clock

    def charge(self, seat: int, seconds: float) -> None:
        clock, period = self._clocks[seat], self._period
        if clock is None:
            return
        left, moves = clock.seconds - seconds, clock.moves
        if period is not None and not moves and left <= 0:
            left, moves = left + period.seconds, period.moves
        self._clocks[seat] = period or Clock(left, 1) if moves == 1 else Clock(left, max(0, moves - 1))
