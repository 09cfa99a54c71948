"""A GTP engine with rules of its own, which plays its first legal move.

Usage: fake_engine.py [FAULT AFTER_MOVES PID_FILE], where FAULT is die, hang, illegal, refuse or resign.
"""

import os
import sys
import time
from pathlib import Path

DIRECTIONS = [(r, c) for r in (-1, 0, 1) for c in (-1, 0, 1) if r or c]
NAMES = {f"{'abcdefgh'[c]}{r + 1}": (r, c) for r in range(8) for c in range(8)}


def flips(board, colour, cell):
    found = []
    for down, right in DIRECTIONS if cell not in board else ():
        run, at = [], (cell[0] + down, cell[1] + right)
        while board.get(at, colour) != colour:
            run.append(at)
            at = (at[0] + down, at[1] + right)
        found += run if at in board else []
    return found


def note(path, text):
    if path:
        with Path(path).open("a") as file:
            file.write(f"{text}\n")


def main(fault=None, after=0, pid_file=None):
    note(pid_file, os.getpid())
    print("Fake engine, with a banner", flush=True)
    board, moves = {}, 0
    for line in sys.stdin:
        command, *arguments = line.split()
        answer = "= "
        if command == "clear_board":
            board = {(3, 3): "white", (4, 4): "white", (3, 4): "black", (4, 3): "black"}
        elif command in ("play", "genmove"):
            colour = arguments[0]
            legal = [name for name, cell in NAMES.items() if flips(board, colour, cell)]
            name = arguments[1] if command == "play" else legal[0]
            if name in legal:
                board.update(dict.fromkeys([NAMES[name], *flips(board, colour, NAMES[name])], colour))
            answer = "? illegal move" if name not in legal else answer + name.upper() * (command == "genmove")
            moves += command == "genmove"
            if fault and moves > int(after):
                if fault == "die":
                    sys.exit("out of coffee")
                if fault == "hang":
                    note(pid_file, f"hanging {os.getppid()}")
                    time.sleep(600)
                answer = {"illegal": "= d4", "resign": "= RESIGN"}.get(fault, "? not today")
                moves = 0 if fault == "resign" else moves
        print(answer + "\n", flush=True)
        if command == "quit":
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
