// The hinter's value through the game, from the first player's side.

import { svg } from "./dom.js";

const [WIDTH, HEIGHT, MARGIN] = [320, 96, 6];
const DRIFT = 0.04;

const within = (value, low, high) => Math.max(low, Math.min(high, value));
const driftAt = (position) => (position.legal.length > 1 ? DRIFT : 0);

/**
 * [ply, standing from -1 to 1]. Two searches of neighbouring positions never quite agree, so the curve does not join
 * their values. Each move shifts it by what that move lost, and a move with a choice also by up to DRIFT towards the
 * hinter's view. So a steep step is always a mistake, and points against the side that made it.
 */
function points(table, hints) {
  const { positions } = table;
  const moves = new Map(hints.review().map((move) => [move.ply, move]));
  const curve = [];
  positions.forEach((position, ply) => {
    const [move, hint, before] = [moves.get(ply), hints.of(position), curve.at(-1)];
    const views = [hint && (1 - 2 * position.toMove) * hint.standings[hint.move], move && (1 - 2 * move.seat) * move.played];
    const known = views.filter((view) => view !== undefined);
    if (!known.length) return;
    const view = known.reduce((sum, one) => sum + one) / known.length;
    if (!move || before?.[0] !== ply - 1) return curve.push([ply, view]);
    const shifted = before[1] - (1 - 2 * move.seat) * move.loss;
    const drift = driftAt(positions[ply - 1]);
    curve.push([ply, within(shifted + within(view - shifted, -drift, drift), -1, 1)]);
  });
  return positions.at(-1).over && !table.recorded ? endingOnResult(curve, table, moves) : curve;
}

/** The points before the result move as little as keeps every step within what its move lost. */
function endingOnResult(curve, { game, positions, end }, moves) {
  const [{ winner }, last] = [positions[end], moves.get(end)];
  const [result, margin] = [winner === null ? 0 : 1 - 2 * winner, last && (1 - 2 * last.seat) * last.played];
  const values = new Map(curve).set(end, game.countsDiscs && Math.sign(margin) === result ? margin : result);
  for (let ply = end; moves.has(ply); ply--) {
    const [side, drift] = [1 - 2 * moves.get(ply).seat, driftAt(positions[ply - 1])];
    const drop = side * (values.get(ply - 1) - values.get(ply));
    values.set(ply - 1, values.get(ply) + side * within(drop, -drift, moves.get(ply).loss + drift));
  }
  return [...values];
}

export function drawChart(root, table, hints) {
  const span = Math.max(8, table.end);
  const x = (ply) => MARGIN + ((WIDTH - 2 * MARGIN) * ply) / span;
  const y = (value) => HEIGHT / 2 - (HEIGHT / 2 - MARGIN) * value;
  const known = points(table, hints);
  const curve = known.map(([ply, value]) => `${x(ply)},${y(value)}`);
  const area = known.length ? [`${x(known[0][0])},${y(0)}`, ...curve, `${x(known.at(-1)[0])},${y(0)}`] : [];
  root.replaceChildren(
    svg("line", { class: "axis", x1: 0, x2: WIDTH, y1: y(0), y2: y(0) }),
    svg("polygon", { class: "area", points: area.join(" ") }),
    svg("polyline", { class: "curve", points: curve.join(" ") }),
    svg("line", { class: "cursor", x1: x(table.ply), x2: x(table.ply), y1: 0, y2: HEIGHT }),
    svg("text", { x: MARGIN + 3, y: 13 }, `${table.game.seats[0]} ahead`),
    svg("text", { x: MARGIN + 3, y: HEIGHT - 6 }, `${table.game.seats[1]} ahead`),
  );
  root.ariaLabel = `The value after each move, for ${table.game.seats[0]}`;
  root.onclick = (event) => {
    const box = root.getBoundingClientRect();
    const ply = Math.round(((((event.clientX - box.left) / box.width) * WIDTH - MARGIN) * span) / (WIDTH - 2 * MARGIN));
    table.set({ ply: within(ply, 0, table.end) });
  };
}
