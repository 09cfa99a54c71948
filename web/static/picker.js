// The controls that choose one player. They are made once and then only updated, so none ever loses the focus.

import { html, offer } from "./dom.js";
import { describe, filesOf, format, fresh, kindsOf, limitLabel, parse, rangeOf, strengthsOf } from "./players.js";

const entryOf = ({ kind, checkpoint }) => (checkpoint ? `file:${checkpoint}` : kind);
const amountKey = (choice) => `${entryOf(choice)} ${choice.kind} ${choice.limit}`;

export class Picker {
  #title = html("span");
  #kind = html("select", { class: "kind" });
  #limit = html("select", { class: "limit" });
  #amount = html("input", { class: "amount", type: "number", required: "" });
  #evaluation = html("select", { class: "evaluation" });
  #choice;
  #game;
  #name;
  #strengths;
  #earlier = new Map(); // the last choice for each entry of the list, so that going back to one keeps its strength
  #amounts = new Map(); // the same for each entry's limits
  #shared;

  /** Pickers with the same `shared` object give a network that is chosen the strength that any of them last had. */
  constructor(root, onchange, say, shared = {}) {
    this.#shared = shared;
    const change = (changes) => onchange(format({ ...this.#choice, ...changes }));
    root.append(this.#title, this.#kind, html("div", { class: "options" }, this.#limit, this.#amount, this.#evaluation));
    this.#kind.onchange = ({ target: { value } }) => {
      const choice = value.startsWith("file:") ? fresh("dqn", value.slice(5)) : fresh(value, undefined, this.#game);
      const isNetwork = choice.kind === "dqn" && (this.#earlier.get(value)?.kind ?? "dqn") === "dqn";
      const player = format(isNetwork ? { ...choice, ...shared.strength } : (this.#earlier.get(value) ?? choice));
      onchange(player, isNetwork && player.spec !== "dqn" ? `${this.#name} is ${describe(player)}, as strong as the last network was.` : "");
    };
    this.#limit.onchange = ({ target: { value } }) => {
      const { kind, limit, amount } = this.#strengths.find((one) => one.value === value);
      change({ kind, limit, amount: this.#amounts.get(amountKey({ ...this.#choice, kind, limit })) ?? amount });
    };
    this.#evaluation.onchange = ({ target }) => change({ evaluation: target.value });
    this.#amount.onchange = ({ target }) => {
      if (target.checkValidity()) return change({ amount: target.valueAsNumber });
      target.value = this.#choice.amount;
      say(`The ${limitLabel(this.#choice)} must be from ${target.min} to ${target.max}, so ${target.value} stays.`);
    };
  }

  #remember(choice, isChanged) {
    const { kind, limit, amount } = (this.#choice = choice);
    this.#earlier.set(entryOf(choice), choice);
    this.#amounts.set(amountKey(choice), amount);
    if (kind === "dqn" && isChanged) this.#shared.strength = { limit, amount };
  }

  draw({ name, title, player, game, setup, isSeat, solves }) {
    const choice = parse(player);
    const changed = JSON.stringify(choice) !== JSON.stringify(this.#choice);
    this.#remember(choice, changed);
    this.#name = name;
    this.#game = game;
    this.#title.replaceChildren(...title);
    const works = ([kind, { seatOnly, usesNetwork }]) =>
      kind === choice.kind && !choice.checkpoint ||
      ((isSeat || !seatOnly) && (game.hasNetwork || !usesNetwork) && (solves || kind !== "solver"));
    const files = filesOf(game, setup);
    const kinds = Object.entries(kindsOf(setup)).filter(works).map(([kind, { label }]) => [kind, label]);
    const missing = choice.checkpoint && !files.some((file) => file.name === choice.checkpoint) ? [[entryOf(choice), `missing: ${choice.checkpoint}`]] : [];
    offer(this.#kind, [...kinds, ...missing, ...files.map((file) => [`file:${file.name}`, file.label, file.run])], entryOf(choice));
    this.#kind.title = choice.checkpoint ?? "";

    this.#strengths = strengthsOf(choice, game, setup).filter(({ limit }) => isSeat || limit !== "level");
    const chosen = this.#strengths.find(({ kind, limit }) => kind === choice.kind && limit === choice.limit);
    offer(this.#limit, this.#strengths.map(({ value, label }) => [value, label]), chosen?.value);
    const evaluations = kindsOf(setup)[choice.kind]?.evaluates && game.evaluations.length > 1 ? game.evaluations : [];
    offer(this.#evaluation, evaluations.map((one) => [one, `by ${one}`]), choice.evaluation ?? evaluations[0]);
    this.#amount.hidden = choice.limit === "none";
    Object.assign(this.#amount, { step: 1, ariaLabel: `${name}: amount` }, rangeOf(choice, game, setup));
    if (changed) this.#amount.value = choice.amount ?? "";
    for (const select of [this.#kind, this.#limit, this.#evaluation]) select.ariaLabel = `${name}: ${select.className}`;
  }
}
