// The whole game lives in the address, so it survives a reload, can be shared, and belongs to one tab.

const DEFAULTS = { first: "human", second: "dqn", hinter: "dqn" };

export function readLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  const player = (key) => ({ spec: link.get(key) ?? DEFAULTS[key], checkpoint: link.get(`${key}-file`) ?? undefined });
  return {
    game: link.get("game"),
    moves: link.get("moves") ?? "",
    ply: /^\d+$/.test(link.get("ply")) ? Number(link.get("ply")) : Infinity,
    seats: [player("first"), player("second")],
    hinter: player("hinter"),
    hints: link.has("hints"),
    paused: link.has("paused"),
  };
}

export function writeLink(table) {
  const link = new URLSearchParams({ game: table.game.name });
  if (table.text(table.end)) link.set("moves", table.text(table.end));
  if (table.ply < table.end) link.set("ply", table.ply);
  for (const [key, player] of Object.entries({ first: table.seats[0], second: table.seats[1], hinter: table.hinter })) {
    if (player.spec !== DEFAULTS[key]) link.set(key, player.spec);
    if (player.checkpoint) link.set(`${key}-file`, player.checkpoint);
  }
  for (const flag of ["hints", "paused"]) if (table[flag]) link.set(flag, "1");
  if (location.hash !== `#${link}`) history.replaceState(null, "", `#${link}`);
}
