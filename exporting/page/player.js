// Choosing a move, as agents/networks/players.py does, and the thought that web/views.py would report.

import { sideOf } from "./rules.js";
import { positionView } from "./views.js";

const anyOf = (items) => items[Math.floor(Math.random() * items.length)];
const logit = (value) => Math.atanh(Math.max(-0.995, Math.min(0.995, value))) + (Math.abs(value) >= 1 ? value : 0);

function highest(options, key) {
  const top = Math.max(...options.map(key));
  return options.filter((option) => key(option) === top);
}

/** A draw from the softmax of the values. */
function drawn(options, sharpness) {
  const top = Math.max(...options.map(({ value }) => logit(value)));
  const weights = options.map(({ value }) => Math.exp(sharpness * (logit(value) - top)));
  let left = Math.random() * weights.reduce((sum, weight) => sum + weight);
  return options.find((_, place) => (left -= weights[place]) < 0) ?? options.at(-1);
}

/** A move that allows a winning reply is lost. Where values are margins, one that ends the game stands for its margin too. */
function standing(rules, { value, after }, marginScale) {
  if (!marginScale) return rules.legal(after).some((reply) => rules.play(after, reply).winner === after.toMove) ? -1 : value;
  if (!after.over) return value;
  const lead = -sideOf(after) * after.cells.reduce((sum, held) => sum + held);
  return Math.tanh((lead + Math.sign(lead) * after.cells.filter((held) => !held).length) / marginScale);
}

function valueText(value) {
  const rounded = Number(value.toFixed(2));
  return rounded > 0 ? `+${rounded}` : `${rounded}`;
}

/** `ladder` holds the sharpness of each level but the top one. */
export function thoughtView(rules, network, { ladder, marginScale }, position, spec, forHint) {
  const started = performance.now();
  const played = (action) => ({
    move: rules.names[action],
    seconds: (performance.now() - started) / 1000,
    next: positionView(rules, rules.play(position, action), position),
  });
  if (spec === "random") return played(anyOf(rules.legal(position)));
  const level = Number(spec === "dqn" ? ladder.length + 1 : spec.match(/^dqn:level=(\d+)$/)?.[1]);
  if (!(level >= 1 && level <= ladder.length + 1)) throw new Error(`This page plays at levels 1 to ${ladder.length + 1}, and not as ${spec}.`);
  const options = network.options(rules, position);
  const { action, value } = level > ladder.length ? anyOf(highest(options, (one) => one.value)) : drawn(options, ladder[level - 1]);
  const thought = { ...played(action), depth: 1, nodes: options.length, exact: value === 1, line: [rules.names[action]] };
  if (!forHint) return thought;
  const byMove = (of) => Object.fromEntries(options.map((option) => [rules.names[option.action], of(option)]));
  const standings = byMove((option) => standing(rules, option, marginScale));
  const [best] = highest(highest(options, (option) => standings[rules.names[option.action]]), (option) => option.value);
  return { ...thought, move: rules.names[best.action], values: byMove((one) => valueText(one.value)), standings };
}
