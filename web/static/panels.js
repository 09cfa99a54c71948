// The text around the board: status, score, the bot's last thought and the move list.

import { token } from "./board.js";
import { byId, html } from "./dom.js";

/** Screen readers announce a live region whenever it is rewritten, so that happens only when it changes. */
function rewrite(node, key, ...children) {
  if (node.dataset.shown !== key) node.replaceChildren(...children);
  node.dataset.shown = key;
}

function statusText(table) {
  const { game, position } = table;
  if (position.over) return position.winner === null ? "Draw" : `${game.seats[position.winner]} wins`;
  const seat = game.seats[position.toMove];
  if (table.mustPass(position)) return `${seat} must pass`;
  if (!table.isBots(position)) return `${seat} to move`;
  return table.busy ? `${seat} is thinking…` : `${seat} to move (paused)`;
}

function passNotice({ game, positions, ply }) {
  const passed = [ply, ply - 1].find((at) => at > 0 && positions[at].last === null);
  return passed ? `${game.seats[positions[passed - 1].toMove]} had no move, and passed.` : "";
}

function thoughtText({ game, positions, ply }) {
  const at = positions.findLastIndex((position, index) => index <= ply && position.thought);
  if (at < 0) return "";
  const { move, seconds, depth, nodes } = positions[at].thought;
  const time = seconds < 1 ? `${(seconds * 1000).toFixed(seconds < 0.01 ? 2 : 0)} ms` : `${seconds.toFixed(1)} s`;
  const search = depth === undefined ? "" : `: depth ${depth}, ${nodes.toLocaleString("en")} nodes`;
  return `${game.seats[positions[at - 1].toMove]} chose ${move} in ${time}${search}`;
}

function drawMoves(table) {
  const list = byId("moves");
  const key = `${table.game.name} ${table.ply} ${table.text(table.end)}`;
  if (list.dataset.shown === key) return;
  const hadFocus = list.contains(document.activeElement);
  const buttons = table.positions.map(({ move }, ply) => {
    const state = { class: ply > table.ply ? "ahead" : undefined, "aria-current": ply === table.ply ? "step" : undefined };
    return html("button", { ...state, onclick: () => table.set({ ply }) }, ...(ply ? [html("small", {}, String(ply)), move] : ["start"]));
  });
  rewrite(list, key, ...buttons.map((button) => html("li", {}, button)));
  list.scrollTop = buttons[table.ply].offsetTop - list.clientHeight / 2;
  if (hadFocus) buttons[table.ply].focus();
}

export function drawPanels(table) {
  const { game, position } = table;
  const [status, message] = [statusText(table), table.message || passNotice(table)];
  const seat = position.over ? position.winner : position.toMove;
  rewrite(byId("status"), game.name + status, ...(seat === null ? [] : [token(game, seat)]), status);
  rewrite(byId("message"), message, message);
  const discs = [1, -1].map((owner) => position.cells.filter((cell) => cell === owner).length);
  const score = game.countsDiscs ? [token(game, 0), `${discs[0]} – ${discs[1]}`, token(game, 1)] : [`${table.ply} ${table.ply === 1 ? "move" : "moves"}`];
  byId("score").replaceChildren(...score);
  byId("thought").textContent = thoughtText(table);
  byId("hint-note").textContent =
    table.hintProblem || `Each move's value is for ${game.seats[position.toMove]}: higher is better.`;
  drawMoves(table);
}
