// The controls that choose one player. They are made once and then only updated, so none ever loses the focus.

import { html } from "./dom.js";
import { KINDS, LIMIT_LABELS, format, fresh, parse, rangeOf } from "./players.js";

/** A run goes by its folder's name, with what differs between its files first. */
function fileLabel(name) {
  const snapshot = name.match(/([^/]*)\/snapshots\/step-(\d+)\.safetensors$/);
  return snapshot ? `step ${Number(snapshot[2]).toLocaleString("en")} of ${snapshot[1]}` : name.replace(/\/model\.safetensors$/, "");
}

function offer(select, entries, chosen) {
  const key = JSON.stringify(entries);
  if (select.dataset.shown !== key) select.replaceChildren(...entries.map(([value, label]) => html("option", { value }, label)));
  select.dataset.shown = key;
  select.value = chosen;
  select.hidden = !entries.length;
}

export class Picker {
  #title = html("span");
  #kind = html("select", { class: "kind" });
  #limit = html("select", { class: "limit" });
  #amount = html("input", { class: "amount", type: "number", required: "" });
  #evaluation = html("select", { class: "evaluation" });
  #choice;

  constructor(root, onchange, say) {
    const change = (changes) => onchange(format({ ...this.#choice, ...changes }));
    root.append(this.#title, this.#kind, html("div", { class: "options" }, this.#limit, this.#amount, this.#evaluation));
    this.#kind.onchange = ({ target: { value } }) => onchange(format(value.startsWith("file:") ? fresh("dqn", value.slice(5)) : fresh(value)));
    this.#limit.onchange = ({ target: { value } }) => {
      if (value === "engine") return change(fresh("engine", this.#choice.checkpoint));
      const kind = this.#choice.checkpoint ? "dqn" : this.#choice.kind;
      change({ kind, limit: value, amount: KINDS[kind].limits[value] });
    };
    this.#evaluation.onchange = ({ target }) => change({ evaluation: target.value });
    this.#amount.onchange = ({ target }) => {
      if (target.checkValidity()) return change({ amount: target.valueAsNumber });
      target.value = this.#choice.amount;
      say(`The ${LIMIT_LABELS[this.#choice.limit]} must be from ${target.min} to ${target.max}, so ${target.value} stays.`);
    };
  }

  draw({ name, title, player, game, setup, isSeat, solves }) {
    const choice = parse(player);
    const changed = JSON.stringify(choice) !== JSON.stringify(this.#choice);
    this.#choice = choice;
    this.#title.replaceChildren(...title);
    const works = ([kind, { seatOnly, usesNetwork }]) =>
      kind === choice.kind && !choice.checkpoint ||
      ((isSeat || !seatOnly) && (game.hasNetwork || !usesNetwork) && (solves || kind !== "solver"));
    const files = setup.checkpoints.filter((file) => file.game === game.name);
    const kinds = Object.entries(KINDS).filter(works).map(([kind, { label }]) => [kind, label]);
    offer(this.#kind, [...kinds, ...files.map((file) => [`file:${file.name}`, fileLabel(file.name)])], choice.checkpoint ? `file:${choice.checkpoint}` : choice.kind);
    this.#kind.title = choice.checkpoint ?? "";

    const { limits = {}, evaluates } = KINDS[choice.checkpoint ? "dqn" : choice.kind] ?? {};
    const entries = Object.keys(limits).filter((limit) => isSeat || limit !== "level").map((limit) => [limit, LIMIT_LABELS[limit]]);
    if (files.some((file) => file.name === choice.checkpoint && file.isPattern)) entries.push(["engine", "engine, seconds"]);
    offer(this.#limit, entries, choice.checkpoint && choice.kind === "engine" ? "engine" : choice.limit);
    const evaluations = evaluates && game.evaluations.length > 1 ? game.evaluations : [];
    offer(this.#evaluation, evaluations.map((one) => [one, `by ${one}`]), choice.evaluation ?? evaluations[0]);
    this.#amount.hidden = choice.limit === "none";
    Object.assign(this.#amount, { step: 1, ariaLabel: `${name}: amount` }, rangeOf(choice, game, setup));
    if (changed) this.#amount.value = choice.amount ?? "";
    for (const select of [this.#kind, this.#limit, this.#evaluation]) select.ariaLabel = `${name}: ${select.className}`;
  }
}
