// Wires the controls to the table, and redraws the page when the table changes.

import * as api from "./api.js";
import { Board, token } from "./board.js";
import { drawChart } from "./chart.js";
import { byId, enable, html, onPress } from "./dom.js";
import { fitted } from "./fitting.js";
import { Hints } from "./hints.js";
import { address, holdAddress, readLink, releaseAddress, writeLink } from "./link.js";
import { drawStored, wireLoading } from "./loading.js";
import { choose, drawNamed, offered, wireTyping } from "./moves.js";
import { DELAYS, drawPanels, keepMessageInView } from "./panels.js";
import { Picker } from "./picker.js";
import { canSolve } from "./players.js";
import { Table } from "./table.js";

let setup;
const say = (message) => table.show({ message });
const table = new Table(changed, (role, player, game, position) => fitted(role, player, game, position, setup));
const hints = new Hints(table, draw);
const board = new Board(byId("board"), (cell, isRough) => choose(table, cell, isRough));
const miniature = new Board(byId("miniature"));
const betweenSeats = {};
const seatPickers = [0, 1].map((seat) => new Picker(byId(`seat${seat}`), (player, note) => table.seat(seat, player, note), say, betweenSeats));
const hintPicker = new Picker(byId("hinter"), (player) => table.hintFrom(player), say);

function changed(isNew) {
  writeLink(table, isNew);
  hints.update();
  draw();
}

function draw() {
  const { game, position, positions, ply } = table;
  const marked = positions.slice(0, ply + 1).filter(({ last }) => last !== null).slice(-2).reverse();
  const [legal, hint] = [table.isBots(position) && table.busy ? [] : position.legal, hints.of(position)];
  board.draw(game, position, { legal, offered: offered(table, legal), selected: table.selected, hint, marked });
  drawNamed(table, legal, hint);
  miniature.draw(game, positions[Math.max(0, ply - 1)]);
  drawPanels(table, hints);
  drawStored(table);
  drawChart(byId("chart"), table, hints);
  seatPickers.forEach((picker, seat) => {
    const name = game.seats[seat];
    picker.draw({ name, title: [token(game, seat), name], player: table.seats[seat], game, setup, isSeat: true, solves: canSolve(game, position) });
  });
  hintPicker.draw({ name: "Hints", title: ["From"], player: table.hinter, game, setup, solves: canSolve(game, positions.at(-1)) });
  for (const tab of byId("games").querySelectorAll("button")) {
    // On a phone the tabs are one row that scrolls.
    if (tab.value === game.name && tab.ariaPressed !== "true") tab.parentNode.scrollLeft = tab.offsetLeft - innerWidth / 3;
    tab.ariaPressed = tab.value === game.name;
  }

  byId("hints").checked = table.hints;
  byId("hint-panel").hidden = !table.hints;
  byId("pause").textContent = table.waiting ? "Resume" : "Pause";
  enable(byId("undo"), table.canUndo);
  enable(byId("redo"), table.stop(1) !== null);
  enable(byId("pause"), table.waiting || (table.isBots(position) && (table.watching || table.busy)));
  enable(byId("step"), table.canStep);
  document.title = `${game.title} · Plyground`;
}

/** A pause that only kept a bot from answering at once does not carry over. */
const newGame = (game) => table.open({ game, moves: "", paused: table.paused && table.watching }).catch((error) => table.fail(error));

function moreGames() {
  const options = setup.more.map((name) => html("option", { value: name }, name[0].toUpperCase() + name.slice(1)));
  async function open({ target }) {
    const name = target.value;
    target.value = "";
    const deeds = ++table.deeds;
    say(`Loading ${name}…`);
    const game = await loadSetup(name);
    if (deeds !== table.deeds) return say(`${game.title} is ready, in its own tab.`);
    await newGame(game);
    byId("games").querySelector("[aria-pressed=true]").focus();
  }
  const onchange = (event) => open(event).catch((error) => table.fail(error));
  return html("select", { "aria-label": "More games", onchange }, html("option", { value: "", hidden: "" }, "More games"), ...options);
}

/** Learn the games and the checkpoints afresh, and give the game that `name` means, if any. A game keeps its tab. */
async function loadSetup(name) {
  const [next, known] = [await api.setup(name), setup?.games ?? []];
  const games = [...known, ...next.games.filter((game) => known.every((other) => other.name !== game.name))];
  setup = { ...next, games, more: next.more.filter((one) => games.every((game) => game.name !== one)) };
  const tab = (game) => html("button", { value: game.name, onclick: () => (game === table.game ? table.set({}) : newGame(game)) }, game.title);
  byId("games").replaceChildren(...games.map(tab), ...(setup.more.length ? [moreGames()] : []));
  byId("notes").textContent = setup.notes.join("\n");
  byId("open").hidden = !setup.hasServer;
  byId("games").hidden = games.length + setup.more.length === 1;
  byId("title").textContent = byId("games").hidden ? games[0].title : "Plyground";
  return games.find((game) => game.name === setup.linked);
}

/** If the server does not answer, this throws, and the address keeps its game. */
async function openLink() {
  const asked = address();
  holdAddress(table);
  const [name, files] = [asked.get("game"), ["first", "second", "hinter"].map((role) => asked.get(`${role}-file`))];
  const hasFiles = files.every((file) => !file || setup?.checkpoints.some((known) => known.name === file));
  const game = (hasFiles && setup?.games.find((known) => known.name === name)) || (await loadSetup(name));
  const link = readLink(asked, game ?? setup.games[0]);
  try {
    if (name && !game) throw new Error(setup.refusal);
    await table.open(link, releaseAddress);
  } catch (error) {
    if (error.isOutage) throw error;
    await table.open({ ...link, moves: "" }, releaseAddress);
    byId("pasted").value = link.moves;
    say(`This link's ${name && !game ? "game" : "moves"} cannot be played: ${error.message}. ${table.message}`);
  }
}

function showDelay(delay) {
  if (!table.game) byId("message").textContent = DELAYS[delay] ?? "";
  else if (delay !== table.delay) table.show({ delay });
}

function press(event) {
  const { target, key } = event;
  if (event.repeat && target.matches(".cell") && ["Enter", " "].includes(key)) event.preventDefault();
  if (target.matches("textarea, input:not([type=checkbox])") || event.ctrlKey || event.metaKey || event.altKey) return;
  const shortcut = { u: "undo", r: "redo", h: "hints" }[key.toLowerCase()];
  const column = table.game.actions === "columns" ? table.game.columns.indexOf(key) : -1;
  if (!shortcut && column < 0) return;
  event.preventDefault(); // A list with the focus would jump to the entry that starts with this letter.
  if (shortcut) byId(shortcut).click();
  else if (!event.repeat) choose(table, column);
}

try {
  api.onDelay(showDelay);
  keepMessageInView();
  await openLink();
  wireLoading(table);
  wireTyping(table);
  onPress(byId("new"), () => newGame(table.game));
  onPress(byId("undo"), () => table.undo());
  onPress(byId("redo"), () => table.set({ ply: table.stop(1) }));
  onPress(byId("pause"), () => table.set(table.waiting ? { paused: false, studying: false, ply: table.end } : { paused: true }));
  onPress(byId("step"), () => table.step());
  byId("hints").onchange = (event) => table.show({ hints: event.target.checked });
  addEventListener("hashchange", () => openLink().catch((error) => say(`${error.message} The game in the address opens when you reload.`)));
  addEventListener("keydown", press);
} catch (error) {
  byId("status").textContent = error.message;
}
