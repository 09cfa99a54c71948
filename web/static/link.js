// The whole game lives in the address, so it survives a reload, can be shared, and belongs to one tab.

import { usual } from "./players.js";

export const address = () => new URLSearchParams(location.hash.slice(1));

export function readLink(link, game) {
  const player = (key) => {
    const checkpoint = link.get(`${key}-file`) ?? undefined;
    return { spec: link.get(key) ?? (checkpoint ? "dqn" : usual(key, game).spec), checkpoint };
  };
  return {
    game,
    moves: link.get("moves") ?? "",
    ply: /^\d+$/.test(link.get("ply")) ? Number(link.get("ply")) : Infinity,
    seats: [player("first"), player("second")],
    hinter: player("hinter"),
    hints: link.has("hints"),
    paused: link.has("paused"),
  };
}

const gameOf = (table) => `${table.game?.name} ${table.game && table.text(table.end)}`;
let heldFrom = null; // the table's game, while the address holds another that is not open yet

/** Until it is released, the address is not overwritten. If the table's game moves on, that gets a new place in the history. */
export function holdAddress(table) {
  heldFrom = gameOf(table);
}

export function releaseAddress() {
  heldFrom = null;
}

/** With `isNew`, the browser's Back button leads to the game that was there. */
export function writeLink(table, isNew) {
  if (heldFrom === gameOf(table)) return;
  const link = new URLSearchParams({ game: table.game.name });
  if (table.text(table.end)) link.set("moves", table.text(table.end));
  if (table.ply < table.end) link.set("ply", table.ply);
  for (const [key, player] of Object.entries({ first: table.seats[0], second: table.seats[1], hinter: table.hinter })) {
    if (player.checkpoint || player.spec !== usual(key, table.game).spec) link.set(key, player.spec);
    if (player.checkpoint) link.set(`${key}-file`, player.checkpoint);
  }
  for (const flag of ["hints", "paused"]) if (table[flag]) link.set(flag, "1");
  try {
    if (location.hash !== `#${link}`) history[isNew || heldFrom ? "pushState" : "replaceState"](null, "", `#${link}`);
  } catch {
    // A page in an iframe's srcdoc has no address of its own, and plays on without one.
  }
  releaseAddress();
}
