// Draws a position, large or in miniature.

import { html } from "./dom.js";

const SIDES = { 1: "first", "-1": "second", 0: "" };
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const FINGER = 28; // px: a narrower cell is easily missed
const CROWD = 24; // moves. With more, only the best few show their values.
const BEST_FEW = 5;

const looks = (game) => `${game.style}${game.darkFirst ? "" : " light-first"}`;

export const token = (game, seat) =>
  html("span", { class: `token ${looks(game)}` }, html("span", { class: `piece ${seat ? "second" : "first"}` }));

export function cellName(game, cell) {
  const [row, column] = [Math.floor(cell / game.columns.length), cell % game.columns.length];
  return game.actions === "columns" ? `column ${column + 1}, row ${game.rows.length - row}` : game.squares[cell] || "that square";
}

/** What a cell holds: in words, as it is written on the piece, and as the piece's classes. */
function contents(game, value) {
  const [size, seat, side] = [Math.abs(value), game.seats[Number(value < 0)], SIDES[Math.sign(value)]];
  if (game.style === "seeds") return [`holds ${size}`, String(size), side];
  if (!value || !game.pieces.length) return [value ? seat : "empty", "", side];
  const [kind, letter] = [game.pieces[size - 1], game.letters[size - 1]];
  if (/[^A-Z]/.test(letter)) return [kind, letter, "neutral"];
  return letter && kind.toLowerCase() === "king" ? [`${seat} ${kind}`, "", `${side} king`] : [`${seat} ${kind}`, letter, side];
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

  /** `offered` are the moves that one more click makes. `marked` holds the positions whose moves are marked, the latest first. */
  draw(game, position, { legal = [], offered = [], selected = null, hint, marked = [position] } = {}) {
    if (game !== this.#game) this.#build(game);
    const byCell = new Map(offered.map((option) => [option.cell, option]));
    const rank = ({ move }) => (hint?.move === move ? Infinity : (hint?.standings[move] ?? 0));
    const ranked = [...legal].sort((a, b) => Math.sign(rank(b) - rank(a)) || 0);
    const leavers = ranked.filter(({ origin }) => origin !== null);
    const worthShowing = new Set(legal.length > CROWD && !leavers.length ? ranked.slice(0, BEST_FEW) : ranked);
    const taken = new Set((selected === null ? legal : offered).flatMap(({ takes }) => takes));
    this.#cells.forEach((node, cell) => {
      const [held, move] = [position.cells[cell], byCell.get(cell)];
      const leaving = leavers.find(({ origin }) => origin === cell); // A piece shows the value of its best move.
      const valued = move ?? (selected === null ? leaving : undefined);
      const value = worthShowing.has(valued) && hint?.values?.[valued.move];
      const marks = {
        legal: move,
        movable: leaving,
        selected: selected === cell,
        best: value && hint.move === valued.move,
        last: marked[0]?.last === cell,
        left: marked[0]?.origin === cell,
        flipped: marked[0]?.flipped.includes(cell),
        "last-before": marked[1]?.last === cell,
        "flipped-before": marked[1]?.flipped.includes(cell),
        winning: position.winning.includes(cell),
        capturable: taken.has(cell),
        "first-territory": position.territory[cell] > 0,
        "second-territory": position.territory[cell] < 0,
      };
      const shown = Object.keys(marks).filter((mark) => marks[mark]);
      const key = `${held} ${shown} ${move?.flips} ${value}`;
      node.title = (!value && valued && hint?.values?.[valued.move]) || "";
      if (node.dataset.shown === key) return;
      node.dataset.shown = key;
      node.className = ["cell", ...(game.squares[cell] ? shown : ["unused"])].join(" ");
      const [words, sign, classes] = contents(game, held);
      node.firstChild.className = `piece ${classes}`;
      node.firstChild.textContent = sign;
      const flips = move?.flips ? [html(value ? "small" : "b", {}, String(move.flips))] : [];
      node.lastChild.replaceChildren(...(value ? [html("b", {}, value)] : []), ...flips);
      node.ariaLabel = [cellName(game, cell), words, ...shown, move?.flips && `flips ${move.flips}`, value && `value ${value}`].filter(Boolean).join(", ");
    });
  }

  #build(game) {
    this.#game = game;
    const [width, height, isSlanted] = [game.columns.length, game.rows.length, game.grid === "hexagons"];
    const first = game.squares.findIndex(Boolean);
    this.#cells = game.squares.map((name, cell) => {
      const events = this.#choose && {
        tabindex: cell === first ? 0 : -1,
        "data-cell": cell,
        onclick: (event) => this.#click(event, cell),
        onfocus: () => this.#cells.forEach((node, other) => (node.tabIndex = other === cell ? 0 : -1)),
        onkeydown: (event) => this.#moveFocus(event, cell),
      };
      const label = this.#choose && name && !game.columns.some(Boolean) ? [html("i", {}, name)] : [];
      const node = html(this.#choose ? "button" : "span", events, html("span"), ...label, html("span", { class: "note" }));
      node.style.setProperty("--row", Math.floor(cell / width));
      node.style.setProperty("--column", cell % width);
      return node;
    });
    const names = (kind, list) =>
      html("div", { class: kind, "aria-hidden": true }, ...list.map((name, place) => {
        const node = html("span", {}, name);
        node.style.setProperty("--place", place);
        return node;
      }));
    const [axes, hasAxes] = [[names("column-names", game.columns), names("row-names", game.rows)], game.rows.some(Boolean)];
    const sizes = { "--columns": width, "--rows": height, "--tall": Math.max(1, isSlanted ? height / (width + height / 2) : height / width) };
    for (const [name, size] of Object.entries(sizes)) this.#root.style.setProperty(name, size);
    const kinds = [looks(game), game.grid, game.edges && "edges", game.pieces.length && "kinds", Math.max(width, height) > 11 && "fine"];
    this.#root.className = [this.#choose && "frame", !hasAxes && "bare", ...kinds].filter(Boolean).join(" ");
    this.#root.replaceChildren(...(this.#choose ? axes : []), html("div", { class: "cells" }, ...this.#cells));
  }

  #click(event, cell) {
    const isRough = event.pointerType === "touch" && this.#cells[cell].offsetWidth < FINGER;
    if (isRough || event.detail <= 1) this.#choose(cell, isRough);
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
