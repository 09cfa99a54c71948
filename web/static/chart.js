// The hinter's value through the game, from the first player's side.

import { svg } from "./dom.js";

const [WIDTH, HEIGHT, MARGIN] = [320, 96, 6];

/** [ply, value from -1 to 1]. A found win is the top of the scale, and other values are fitted below it. */
function points(positions) {
  const scale = Math.max(1, ...positions.map(({ hint }) => (hint?.value && !hint.decided ? Math.abs(hint.value) : 0)));
  return positions.flatMap(({ over, winner, hint, toMove }, ply) => {
    if (over) return [[ply, winner === null ? 0 : 1 - 2 * winner]];
    if (hint?.value === undefined) return [];
    return [[ply, (1 - 2 * toMove) * (hint.decided ? Math.sign(hint.value) : hint.value / scale)]];
  });
}

export function drawChart(root, table) {
  const span = Math.max(8, table.end);
  const x = (ply) => MARGIN + ((WIDTH - 2 * MARGIN) * ply) / span;
  const y = (value) => HEIGHT / 2 - (HEIGHT / 2 - MARGIN) * value;
  const known = points(table.positions);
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
    table.set({ ply: Math.max(0, Math.min(table.end, ply)) });
  };
}
