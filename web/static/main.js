// Wires the controls to the table, and redraws the page when the table changes.

import * as api from "./api.js";
import { Board, cellName, token } from "./board.js";
import { drawChart } from "./chart.js";
import { byId, html } from "./dom.js";
import { readLink, writeLink } from "./link.js";
import { drawPanels } from "./panels.js";
import { carriedOver, drawPicker } from "./picker.js";
import { Table } from "./table.js";

const table = new Table(draw);
const board = new Board(byId("board"), choose);
const miniature = new Board(byId("miniature"));
let setup;

function draw() {
  const { game, position, seats } = table;
  const marksMoves = !table.isBots(position) || !table.busy;
  board.draw(game, position, { legal: marksMoves ? position.legal : [], hint: table.hints ? position.hint : undefined });
  miniature.draw(game, table.positions[Math.max(0, table.ply - 1)]);
  drawPanels(table);
  drawChart(byId("chart"), table);
  seats.forEach((player, seat) => {
    const onchange = (chosen) => table.set({ seats: table.seats.with(seat, chosen), paused: table.paused && table.watching });
    const name = game.seats[seat];
    drawPicker(byId(`seat${seat}`), { name, title: [token(game, seat), name], player, game, setup, isSeat: true, onchange });
  });
  const onchange = (hinter) => table.setHints({ hinter });
  drawPicker(byId("hinter"), { name: "Hints", title: ["From"], player: table.hinter, game, setup, onchange });
  for (const tab of byId("games").children) tab.ariaPressed = tab.value === game.name;

  const waiting = table.paused || (table.ply < table.end && table.isBots(position));
  byId("hints").checked = table.hints;
  byId("hint-panel").hidden = !table.hints;
  byId("undo").disabled = table.stop(-1) === null;
  byId("redo").disabled = table.stop(1) === null;
  byId("pause").hidden = byId("step").hidden = !(table.watching || waiting);
  byId("pause").textContent = waiting ? "Resume" : "Pause";
  byId("pause").onclick = () =>
    table.set(waiting ? { paused: false, positions: table.positions.slice(0, table.ply + 1) } : { paused: true });
  byId("step").disabled = !table.isBots(position);
  document.title = `${game.title} · Plyground`;
  writeLink(table);
}

function choose(cell) {
  const { game, position } = table;
  const width = game.columns.length;
  const drops = game.style === "drop";
  const move = position.legal.find((option) => (drops ? option.cell % width === cell % width : option.cell === cell));
  if (position.over) table.say("The game is over.");
  else if (table.isBots(position)) table.say(`It is ${game.seats[position.toMove]}'s turn, and a bot plays that side.`);
  else if (move) table.busy || table.play(move.move);
  else if (drops) table.say(`Column ${game.columns[cell % width]} is full.`);
  else table.say(`${cellName(game, cell)} is ${position.cells[cell] ? "taken" : "not a legal move: choose a marked square"}.`);
}

async function newGame(game) {
  if (game !== table.game) {
    table.seats = table.seats.map((player) => carriedOver(player, game));
    table.hinter = carriedOver(table.hinter, game);
  }
  table.paused = false;
  await table.load(game, "").catch((error) => table.say(error.message));
}

async function openLink() {
  const { game: name, moves, ply, ...settings } = readLink();
  const game = setup.games.find((known) => known.name === name) ?? setup.games[0];
  Object.assign(table, settings);
  try {
    await table.load(game, moves, ply);
  } catch (error) {
    await table.load(game, "");
    byId("pasted").value = moves;
    table.say(`This link's moves cannot be played: ${error.message}`);
  }
}

async function copy(text, what) {
  try {
    await navigator.clipboard.writeText(text);
    byId("paste-message").textContent = `Copied the ${what}.`;
  } catch {
    byId("pasted").value = text;
    byId("pasted").select();
    byId("paste-message").textContent = `The ${what} is in the box above, ready to copy.`;
  }
}

function wire() {
  const tab = (game) => html("button", { value: game.name, onclick: () => game === table.game || newGame(game) }, game.title);
  byId("games").append(...setup.games.map(tab));
  byId("new").onclick = () => newGame(table.game);
  byId("undo").onclick = () => table.set({ ply: table.stop(-1) });
  byId("redo").onclick = () => table.set({ ply: table.stop(1) });
  byId("step").onclick = () => {
    table.paused = table.watching;
    table.step();
  };
  byId("hints").onchange = (event) => table.setHints({ hints: event.target.checked });
  byId("copy-moves").onclick = () => copy(table.text(table.ply), "move list");
  byId("copy-link").onclick = () => copy(location.href, "link");
  byId("paste").onsubmit = async (event) => {
    event.preventDefault();
    if (!byId("pasted").value.trim()) return;
    byId("paste-message").textContent = await table.load(table.game, byId("pasted").value).then(() => "", (error) => error.message);
  };
  addEventListener("hashchange", openLink);
  addEventListener("keydown", (event) => {
    if (event.target.matches("select, input:not([type=checkbox])") || event.ctrlKey || event.metaKey || event.altKey) return;
    const shortcut = { u: "undo", r: "redo", h: "hints" }[event.key.toLowerCase()];
    if (shortcut) byId(shortcut).click();
    else if (table.game.style === "drop" && table.game.columns.includes(event.key)) choose(table.game.columns.indexOf(event.key));
  });
}

try {
  setup = await api.setup();
  await openLink();
  wire();
  draw();
} catch (error) {
  byId("status").textContent = error.message;
}
