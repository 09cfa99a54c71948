// Controls that choose a player: { spec, checkpoint }.

import { html } from "./dom.js";

// `limits` are the options that bound a search, each with its starting amount; the first is the default.
const KINDS = {
  human: { label: "Human", seatOnly: true },
  dqn: { label: "Network", limits: { none: 0, depth: 4, time: 1 } },
  alphabeta: { label: "Alpha-beta", limits: { depth: 4, time: 1 }, evaluates: true },
  minimax: { label: "Minimax", limits: { depth: 3 }, evaluates: true },
  mcts: { label: "MCTS", limits: { time: 1, sims: 1000 } },
  solver: { label: "Solver" },
  random: { label: "Random", seatOnly: true },
  first: { label: "First legal move", seatOnly: true },
};
const LIMIT_LABELS = { none: "no search", depth: "depth", time: "seconds", sims: "playouts" };

function parse({ spec, checkpoint }) {
  const [kind, text = ""] = spec.split(":");
  const options = Object.fromEntries(text.split(",").map((option) => option.split("=")));
  const limit = Object.keys(LIMIT_LABELS).find((key) => key in options) ?? "none";
  return { kind, checkpoint, limit, amount: options[limit], evaluation: options.eval };
}

function format({ kind, checkpoint, limit, amount, evaluation }) {
  const options = [limit !== "none" && `${limit}=${amount}`, evaluation && `eval=${evaluation}`].filter(Boolean);
  return { spec: options.length ? `${kind}:${options}` : kind, checkpoint };
}

function fresh(kind, checkpoint) {
  const [limit, amount] = Object.entries(KINDS[kind].limits ?? { none: 0 })[0];
  return { kind, checkpoint, limit, amount };
}

/** The same player in another game, as far as it exists there. */
export function carriedOver(player, game) {
  const choice = parse(player);
  if (choice.kind === "solver" && !game.hasSolver) return format(fresh("alphabeta"));
  return format({ ...choice, checkpoint: undefined, evaluation: undefined });
}

export function drawPicker(root, { name, title, player, game, setup, isSeat, onchange }) {
  const key = JSON.stringify([game.name, player, setup.checkpoints]);
  if (root.dataset.shown === key) return;
  root.dataset.shown = key;
  const choice = parse(player);
  const change = (changes) => onchange(format({ ...choice, ...changes }));

  function select(part, entries, chosen, pick) {
    const options = entries.map(([value, label]) => html("option", { value }, label));
    const node = html("select", { class: part, "aria-label": `${name}: ${part}`, onchange: () => pick(node.value) }, ...options);
    node.value = chosen;
    return node;
  }

  const kinds = Object.entries(KINDS)
    .filter(([kind, { seatOnly }]) => (isSeat || !seatOnly) && (kind !== "solver" || game.hasSolver))
    .map(([kind, { label }]) => [kind, label]);
  const files = setup.checkpoints.filter((file) => file.game === game.name).map((file) => [`file:${file.name}`, file.name]);
  const controls = [
    select("kind", [...kinds, ...files], choice.checkpoint ? `file:${choice.checkpoint}` : choice.kind, (value) =>
      onchange(format(value.startsWith("file:") ? fresh("dqn", value.slice(5)) : fresh(value))),
    ),
  ];
  const { limits, evaluates } = KINDS[choice.kind] ?? {};
  if (limits) {
    const entries = Object.keys(limits).map((limit) => [limit, LIMIT_LABELS[limit]]);
    controls.push(select("limit", entries, choice.limit, (limit) => change({ limit, amount: limits[limit] })));
  }
  if (limits && choice.limit !== "none") {
    const range = choice.limit === "time" ? { min: 0.01, max: setup.maxSeconds, step: "any" } : { min: 1 };
    const input = html("input", { type: "number", class: "amount", required: "", value: choice.amount, ...range });
    input.ariaLabel = `${name}: ${LIMIT_LABELS[choice.limit]}`;
    input.onchange = () => input.reportValidity() && change({ amount: input.valueAsNumber });
    controls.push(input);
  }
  if (evaluates && game.evaluations.length > 1) {
    const entries = game.evaluations.map((evaluation) => [evaluation, `evaluate by ${evaluation}`]);
    controls.push(select("evaluation", entries, choice.evaluation ?? game.evaluations[0], (evaluation) => change({ evaluation })));
  }
  const focused = root.contains(document.activeElement) && document.activeElement.className;
  root.replaceChildren(html("span", {}, ...title), ...controls);
  controls.find((control) => control.className === focused)?.focus();
}
