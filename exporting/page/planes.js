// What a network reads of a position: for each plane, a list of its cells. The planes are in the order in which the
// game's `write_planes`, in games/, has them.

import { cellsWhere, sideOf } from "./rules.js";

const secondToMove = (side) => (side < 0 ? [0] : []);

/** The empty cells of the lines in which `side` has `least` pieces or more, and the other side none. */
function openings(cells, lines, side, least) {
  const found = [];
  for (const line of lines) {
    let at = 0;
    let held = 0;
    while (at < line.length && cells[line[at]] !== -side) held += cells[line[at++]] * side;
    if (at === line.length && held >= least) found.push(...line.filter((cell) => !cells[cell]));
  }
  return found;
}

function threats(rules, cells, side) {
  const empty = cellsWhere(cells, (cell) => !cells[cell]);
  const playable = empty.filter((cell) => !rules.drops || cells[cell + rules.columns] !== 0);
  const wins = [side, -side].map((one) => openings(cells, rules.lines, one, rules.lines[0].length - 1));
  if (rules.drops) return [playable, empty, ...wins, secondToMove(side)];
  const [own, other] = [side, -side].map((one) => openings(cells, rules.lines, one, rules.lines[0].length - 2));
  return [playable, other, ...wins, secondToMove(side), own];
}

/** The cells where a safe disc of `side` leaves a threat to block at once, and those where one block cannot stop it. */
function forcingAndWinning(rules, cells, side, playable, theirThreats) {
  const [forcing, winning] = [[], []];
  for (const cell of playable) {
    const thenOpen = playable.map((one) => (one === cell ? one - rules.columns : one));
    if (thenOpen.some((one) => theirThreats.includes(one))) continue;
    const after = cells.slice();
    after[cell] = side;
    const made = openings(after, rules.lines, side, 3);
    const urgent = thenOpen.filter((one) => made.includes(one));
    if (urgent.length) forcing.push(cell);
    if (urgent.length > 1 || made.includes(urgent[0] - rules.columns)) winning.push(cell);
  }
  return [forcing, winning];
}

/** In the last plane each row is a fact about each column, as games/connect4/tactics.py tells. */
function threatsAndTactics(rules, cells, side) {
  const planes = threats(rules, cells, side);
  const [playable, , own, other] = planes;
  const ready = [side, -side].map((one) =>
    rules.lines.filter((line) => line.every((cell) => cells[cell] === one || playable.includes(cell))).flat(),
  );
  const [forcing, winning] = forcingAndWinning(rules, cells, side, playable, other);
  const [theirForcing] = forcingAndWinning(rules, cells, -side, playable, own);
  const facts = [...ready, forcing, theirForcing, [...winning, ...own], other];
  const marks = (found, row) => playable.filter((cell) => found.includes(cell)).map((cell) => row * rules.columns + (cell % rules.columns));
  return [...planes, facts.flatMap(marks)];
}

function forcing(rules, cells, side) {
  const [across, down] = [true, false].map((isRow) => {
    const lines = rules.lines.filter(([first, second]) => (second - first === 1) === isRow);
    return [side, -side].map((one) => openings(cells, lines, one, 2));
  });
  return [...across, ...down, ...across.map((found, one) => found.filter((cell) => down[one].includes(cell)))];
}

const mobility = (rules, cells, side) => [rules.moves(cells, side), rules.moves(cells, -side)];

function mobilityAndSafety(rules, cells, side) {
  const moves = mobility(rules, cells, side);
  const exposed = new Set(moves[0].flatMap((cell) => rules.flips(cells, cell, side)));
  const isClosed = (cell) => rules.neighbours(cell).filter((one) => !cells[one]).length < 2;
  const quiet = [side, -side].map((one, k) => moves[k].filter((cell) => rules.flips(cells, cell, one).every(isClosed)));
  return [...moves, cellsWhere(cells, (cell) => cells[cell] === -side && !exposed.has(cell)), ...quiet];
}

// The ways to find the planes after the first two. exporting/html.py chooses one for the game.
const FURTHER = {
  none: () => [],
  turn: (rules, cells, side) => [secondToMove(side)],
  threats,
  threatsAndTactics,
  forcing,
  mobility,
  mobilityAndSafety,
  turnAndMobility: (rules, cells, side) => [secondToMove(side), ...mobility(rules, cells, side)],
};

/** Into zeros, a 1 at `plane * cells + cell`. The first two planes are the pieces of the side to move, and the others. */
export function writePlanes(rules, position, bits) {
  const [{ cells }, side] = [position, sideOf(position)];
  for (let cell = 0; cell < cells.length; cell++) if (cells[cell]) bits[cells[cell] === side ? cell : cells.length + cell] = 1;
  FURTHER[rules.planes](rules, cells, side).forEach((found, plane) => found.forEach((cell) => (bits[(2 + plane) * cells.length + cell] = 1)));
}
