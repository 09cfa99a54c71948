// What web/static/api.js asks of the server, answered in the page itself.

import { Network, readTensors } from "./network.js";
import { parse } from "./notation.js";
import { parsePasted } from "./pasted.js";
import { thoughtView } from "./player.js";
import { makeRules } from "./rules.js";
import { positionView, storedView } from "./views.js";

let agent;
export let rules;
export let network;

async function unpack() {
  try {
    agent = JSON.parse(document.getElementById("agent").textContent);
    rules = makeRules(agent.rules);
    network = new Network(agent.network, await readTensors(agent.tensors, document.getElementById("weights").textContent));
  } catch {
    throw new Error(globalThis.DecompressionStream ? "This file is damaged or cut short." : "This page needs a newer browser.");
  }
  network.options(rules, rules.start); // The browser compiles this code now, and not during the first reply.
}

export const onDelay = () => {};

export const version = async () => "";

export async function setup(game) {
  if (!network) await unpack();
  const isOurs = !game || game === agent.game.name;
  const link = { linked: isOurs ? agent.game.name : null, refusal: isOurs ? null : `this page plays only ${agent.game.title}` };
  return { games: [agent.game], more: [], checkpoints: [], notes: [agent.about], hasServer: false, ...link };
}

export async function line(game, moves, since) {
  const positions = parse(rules, moves);
  return { start: "", positions: positions.map((position, ply) => ply >= since && positionView(rules, position, positions[ply - 1])).slice(since) };
}

export async function read(game, { text }) {
  const { games, notes } = parsePasted(rules, text);
  return { games: games.map((one) => storedView(rules, agent.game.seats, one)), more: false, notes };
}

export async function think(game, moves, { spec }, hint, signal) {
  if (hint) await new Promise((resolve) => setTimeout(resolve)); // A review must let the page be drawn and used.
  signal?.throwIfAborted();
  return thoughtView(rules, network, agent, parse(rules, moves).at(-1), spec, hint);
}
