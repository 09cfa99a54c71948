// Draws a position, large or in miniature.

import { html } from "./dom.js";

const SIDES = { 1: "first", "-1": "second", 0: "" };
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

export const token = (game, seat) =>
  html("span", { class: `token ${game.style}` }, html("span", { class: `piece ${seat ? "second" : "first"}` }));

export function cellName(game, cell) {
  const [row, column] = [Math.floor(cell / game.columns.length), cell % game.columns.length];
  return game.style === "drop" ? `column ${column + 1}, row ${game.rows.length - row}` : game.columns[column] + game.rows[row];
}

export class Board {
  #root;
  #choose;
  #game;
  #cells = [];

  /** With no `choose`, it is a miniature. */
  constructor(root, choose) {
    this.#root = root;
    this.#choose = choose;
  }

  /** `marked` holds the positions whose moves are marked, the latest first. */
  draw(game, position, { legal = [], hint, marked = [position] } = {}) {
    if (game !== this.#game) this.#build(game);
    this.#cells.forEach((node, cell) => {
      const [owner, move] = [position.cells[cell], legal.find((option) => option.cell === cell)];
      const value = move && hint?.values?.[move.move];
      const marks = {
        legal: move,
        best: value && hint.move === move.move,
        last: marked[0]?.last === cell,
        flipped: marked[0]?.flipped.includes(cell),
        "last-before": marked[1]?.last === cell,
        "flipped-before": marked[1]?.flipped.includes(cell),
        winning: position.winning.includes(cell),
      };
      const shown = Object.keys(marks).filter((mark) => marks[mark]);
      const key = `${owner} ${shown} ${move?.flips} ${value}`;
      if (node.dataset.shown === key) return;
      node.dataset.shown = key;
      node.className = ["cell", ...shown].join(" ");
      node.firstChild.className = `piece ${SIDES[owner]}`;
      const flips = move?.flips ? [html(value ? "small" : "b", {}, String(move.flips))] : [];
      node.lastChild.replaceChildren(...(value ? [html("b", {}, value)] : []), ...flips);
      const facts = [cellName(game, cell), owner ? game.seats[Number(owner < 0)] : "empty", ...shown];
      node.ariaLabel = [...facts, move?.flips && `flips ${move.flips}`, value && `value ${value}`].filter(Boolean).join(", ");
    });
  }

  #build(game) {
    this.#game = game;
    this.#cells = Array.from({ length: game.rows.length * game.columns.length }, (_, cell) => {
      const events = this.#choose && {
        tabindex: cell ? -1 : 0,
        "data-cell": cell,
        onclick: (event) => event.detail > 1 || this.#choose(cell),
        onfocus: () => this.#cells.forEach((node, other) => (node.tabIndex = other === cell ? 0 : -1)),
        onkeydown: (event) => this.#moveFocus(event, cell),
      };
      return html(this.#choose ? "button" : "span", events, html("span"), html("span", { class: "note" }));
    });
    const grid = html("div", { class: "cells" }, ...this.#cells);
    grid.style.setProperty("--columns", game.columns.length);
    const names = (kind, list) => html("div", { class: kind, "aria-hidden": true }, ...list.map((name) => html("span", {}, name)));
    this.#root.style.setProperty("--tall", Math.max(1, game.rows.length / game.columns.length));
    this.#root.className = this.#choose ? `frame ${game.style}` : game.style;
    this.#root.replaceChildren(...(this.#choose ? [names("column-names", game.columns), names("row-names", game.rows)] : []), grid);
  }

  #moveFocus(event, cell) {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const [down, right] = ARROWS[event.key];
    const width = this.#game.columns.length;
    const column = (cell % width) + right;
    if (column >= 0 && column < width) this.#cells[cell + down * width + right]?.focus();
  }
}
