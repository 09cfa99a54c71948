// A position and a pasted game, in the forms that web/views.py gives them.

import { cellsWhere, sideOf } from "./rules.js";

export function positionView(rules, position, before) {
  const { cells, toMove, over, winner, last } = position;
  const actions = rules.legal(position);
  const option = (action) => {
    const cell = rules.cellOf(position, action);
    const flips = cell === null ? undefined : rules.flips?.(cells, cell, sideOf(position));
    return { move: rules.names[action], cell, flips: flips?.length ?? 0, origin: null, takes: [] };
  };
  const won = winner === null ? [] : rules.lines.filter((line) => line.every((cell) => cells[cell] === 1 - 2 * winner));
  return {
    move: before ? rules.names[position.action] : null,
    cells: [...cells],
    toMove,
    over,
    winner,
    legal: actions.map(option),
    mustPass: actions[0] === rules.pass,
    last,
    origin: null,
    flipped: before ? cellsWhere(cells, (cell) => cells[cell] * before.cells[cell] < 0) : [],
    winning: [...new Set(won.flat())].sort((a, b) => a - b),
    forbidden: {},
    territory: {},
    reason: "",
    margin: 0,
  };
}

/** A stated result stands, and is `recorded` where the last board shows another. */
export function storedView(rules, seats, { place, positions, lead }) {
  const final = positions.at(-1);
  const shown = final.over ? (final.winner === null ? 0 : 1 - 2 * final.winner) : null;
  const result = ["0-1", "1/2-1/2", "1-0"][(lead ?? shown ?? NaN) + 1] ?? "unfinished";
  const winner = lead ? Number(lead < 0) : null;
  const verdict = `${winner === null ? "Draw" : `${seats[winner]} wins`}, as recorded`;
  return {
    title: `${place}: ${seats.join(" - ")}, ${result}`,
    moves: positions.slice(1).map(({ action }) => rules.names[action]).join(" "),
    hasNames: false,
    recorded: lead === null || lead === shown ? null : { text: verdict, winner },
  };
}
