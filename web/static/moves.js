// How a person makes a move: by its square, by its two squares, or by its name.

import { cellName } from "./board.js";
import { byId, enable, html, rewrite } from "./dom.js";

/** The moves that a click on their `cell` would make now. One that has an origin needs that to be selected first. */
export const offered = (table, legal) => legal.filter(({ origin }) => origin === null || origin === table.selected);

/** While the game stands still, a person may move for a bot too. */
function isPersons(table) {
  const { game, position } = table;
  const seat = game.seats[position.toMove];
  if (position.over) table.show({ message: "The game is over." });
  else if (position.mustPass) table.show({ message: `${seat} has no move, and must pass${table.waiting ? ": press Step or Resume" : ""}.` });
  else if (table.isBots(position) && table.busy) table.show({ message: `It is ${seat}'s turn, and a bot plays that side. Pause to move for it.` });
  else return !table.busy;
  return false;
}

/** With `isRough`, a finger is on a cell that is too small for it, so the first tap only shows the move. */
export function choose(table, cell, isRough = false) {
  if (!isPersons(table)) return;
  const { game, position, selected } = table;
  const [width, name, drops] = [game.columns.length, cellName(game, cell), game.actions === "columns"];
  const say = (message, selected = null) => table.show({ message, selected });
  const move = offered(table, position.legal).find((one) => one.cell !== null && (drops ? one.cell % width === cell % width : one.cell === cell));
  const origins = new Set(position.legal.map(({ origin }) => origin));
  if (move && isRough && move.origin === null && selected !== move.cell) say(`Tap again to play ${move.move}.`, move.cell);
  else if (move) table.play(move.move);
  else if (origins.has(cell)) say("", cell === selected && origins.size > 1 ? null : cell);
  else if (game.actions === "moves") say(whyNoStep(table, cell), origins.size === 1 ? selected : null);
  else if (game.actions === "names" && !game.extraMove) say("Choose a move from the list below.");
  else if (drops) say(`Column ${game.columns[cell % width]} is full.`);
  else say(`${name} is ${position.cells[cell] ? "taken" : `not a legal move: ${position.forbidden[cell] ?? "choose a marked square"}`}.`);
}

function whyNoStep({ game, position, selected }, cell) {
  if (position.forbidden[cell]) return `${cellName(game, cell)} cannot move: ${position.forbidden[cell]}.`;
  if (selected === null) return "Choose one of the marked pieces first.";
  const rule = position.forbidden[selected];
  return `${cellName(game, selected)} cannot go to ${cellName(game, cell)}${rule ? `: ${rule}` : ""}.`;
}

/** The second click of a double click plays nothing. */
function playOnce(table, move) {
  return (event) => {
    if (event.detail > 1 || !isPersons(table)) return;
    if (table.position.legal.some((one) => one.move === move)) table.play(move);
    else table.show({ message: `${move} cannot be played now.` });
  };
}

function showMove(button, move, isLegal, hint) {
  const value = isLegal && hint?.values?.[move];
  rewrite(button, `${move} ${value}`, move, ...(value ? [html("small", {}, ` ${value}`)] : []));
  button.classList.toggle("primary", isLegal && hint?.move === move);
  enable(button, isLegal);
}

/**
 * A button for each move that has no square. A game with few named moves shows them all, so each keeps its place. In
 * any other, what is typed narrows them down.
 */
export function drawNamed(table, legal, hint) {
  const { game, position } = table;
  const [list, box, extra] = [byId("named"), byId("typed"), byId("extra")];
  if (box.dataset.game !== game.name) box.value = "";
  box.dataset.game = game.name;
  byId("by-name").hidden = !["moves", "names"].includes(game.actions) && Math.max(game.rows.length, game.columns.length) <= 8;

  const playable = position.mustPass ? [] : legal;
  const isLegal = (name) => playable.some(({ move }) => move === name);
  extra.hidden = !game.extraMove;
  extra.onclick = playOnce(table, game.extraMove);
  showMove(extra, game.extraMove ?? "", isLegal(game.extraMove), hint);

  const typed = box.value.trim().toLowerCase();
  const isListed = ({ move, cell }) => !game.extraMove && (cell === null || game.actions === "names") && move.toLowerCase().includes(typed);
  const names = game.namedMoves ?? playable.filter(isListed).map(({ move }) => move);
  const hadFocus = list.contains(document.activeElement);
  if (list.dataset.shown !== JSON.stringify(names)) {
    rewrite(list, JSON.stringify(names), ...names.map((move) => html("button", { onclick: playOnce(table, move) })));
    if (hadFocus && !byId("by-name").hidden) byId("by-name").lastElementChild.focus();
  }
  names.forEach((move, place) => showMove(list.children[place], move, isLegal(move), hint));
}

export function wireTyping(table) {
  byId("typed").oninput = () => table.show({});
  byId("by-name").onsubmit = (event) => {
    event.preventDefault();
    const text = byId("typed").value.trim();
    if (!text || !isPersons(table)) return;
    byId("typed").value = "";
    table.play(text);
  };
}
