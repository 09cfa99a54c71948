// A player is { spec, checkpoint }. This file knows which ones there are.

// `limits` are the options that set a player's strength, each with its starting amount; the first is the default.
const KINDS = {
  human: { label: "Human", seatOnly: true },
  dqn: { label: "Network", limits: { none: 0, level: 2, depth: 4, time: 1 }, usesNetwork: true },
  engine: { label: "Engine", limits: { time: 1 }, usesNetwork: true },
  alphabeta: { label: "Alpha-beta", limits: { depth: 4, time: 1 }, evaluates: true },
  minimax: { label: "Minimax", limits: { depth: 3 }, evaluates: true },
  mcts: { label: "MCTS", limits: { time: 1, sims: 1000 } },
  solver: { label: "Solver" },
  random: { label: "Random", seatOnly: true },
  first: { label: "First legal move", seatOnly: true },
};
const WITHOUT_SERVER = { human: KINDS.human, dqn: { ...KINDS.dqn, limits: { none: 0, level: 10 } }, random: KINDS.random };
export const kindsOf = (setup) => (setup.hasServer ? KINDS : WITHOUT_SERVER);
const LIMIT_LABELS = { none: "best move, no search", level: "level, 1 to 10", depth: "depth", turns: "whole turns", time: "seconds", sims: "playouts" };
// The further searches that a checkpoint can guide.
const GUIDED = [
  { value: "engine", label: "engine, seconds", kind: "engine", limit: "time", amount: 1, needsPattern: true },
  { value: "mcts-sims", label: "MCTS, simulations", kind: "mcts", limit: "sims", amount: 200 },
  { value: "mcts-time", label: "MCTS, seconds", kind: "mcts", limit: "time", amount: 1 },
];

const isTorch = (checkpoint, setup) => setup.checkpoints.some((file) => file.name === checkpoint && !file.isPattern);

export const limitLabel = ({ limit, checkpoint }) => (checkpoint && limit === "sims" ? "simulations" : LIMIT_LABELS[limit].replace(", 1 to 10", ""));

/** Where a turn has several steps, a search counts whole turns unless it is told otherwise. */
const turnsOf = (kind, game) => (game?.turns?.[kind] ? { turns: game.turns[kind].usual } : {});

/** Each limit of a kind with its starting amount. Among many moves, a search starts less deep. */
function limitsOf(kind, limits, game) {
  const depth = limits?.depth && game ? { depth: game.usualDepths[kind] } : {};
  return Object.entries({ ...turnsOf(kind, game), ...limits, ...depth });
}

/** The ways to set this player's strength, each with its `kind`, `limit` and starting `amount`. */
export function strengthsOf({ kind, checkpoint }, game, setup) {
  const own = checkpoint ? "dqn" : kind;
  const limits = limitsOf(own, kindsOf(setup)[own]?.limits, game);
  const guided = checkpoint ? GUIDED.filter(({ needsPattern }) => !needsPattern || !isTorch(checkpoint, setup)) : [];
  return [...limits.map(([limit, amount]) => ({ value: limit, label: LIMIT_LABELS[limit], kind: own, limit, amount })), ...guided];
}

export function parse({ spec, checkpoint }) {
  const [kind, text = ""] = spec.split(":");
  const options = Object.fromEntries(text.split(",").map((option) => option.split("=")));
  const limit = Object.keys(LIMIT_LABELS).find((key) => key in options) ?? "none";
  return { kind, checkpoint, limit, amount: options[limit], evaluation: options.eval, safe: options.safe };
}

export function format({ kind, checkpoint, limit, amount, evaluation, safe }) {
  const options = [limit !== "none" && `${limit}=${amount}`, evaluation && `eval=${evaluation}`, safe && kind === "mcts" && !checkpoint && `safe=${safe}`].filter(Boolean);
  return { spec: options.length ? `${kind}:${options}` : kind, checkpoint };
}

export function fresh(kind, checkpoint, game) {
  const [limit, amount] = limitsOf(kind, KINDS[kind].limits ?? { none: 0 }, game)[0];
  return { kind, checkpoint, limit, amount };
}

export function rangeOf({ kind, limit, checkpoint }, game, setup) {
  if (limit === "time") return { min: 0.01, max: setup.maxSeconds, step: "any" };
  const depth = Math.floor(game.maxDepths[kind] / (isTorch(checkpoint, setup) ? 2 : 1));
  return { min: 1, max: { level: 10, sims: checkpoint ? setup.maxGuided : 1e6, depth, turns: game.turns?.[kind]?.most }[limit] };
}

export const canSolve = (game, position) => position.cells.filter((cell) => !cell).length <= game.solverReach;

export const usual = (role, game) => ({ spec: { first: "human", second: game.opponent, hinter: game.hinter }[role] });

export const filesOf = (game, setup) => setup.checkpoints.filter((file) => file.game === game.name);

/** The level of a network that plays with no search, where its best move is level 10. Any other player has none. */
export function levelOf(player) {
  const { kind, limit, amount } = parse(player);
  return kind === "dqn" ? { none: 10, level: Number(amount) }[limit] : undefined;
}

/** As a message names it. */
export function describe(player) {
  const { kind, checkpoint, limit, amount, evaluation } = parse(player);
  const strength = limit !== "none" && (["level", "depth"].includes(limit) ? `${limit} ${amount}` : `${limitLabel({ limit, checkpoint })}: ${amount}`);
  const details = [checkpoint && kind !== "dqn" && KINDS[kind].label, strength, evaluation && `by ${evaluation}`].filter(Boolean).join(", ");
  return `${checkpoint ?? (kind === "dqn" ? "the built-in network" : (KINDS[kind]?.label ?? kind))}${details && ` (${details})`}`;
}
