// The text around the board: status, score, the bot's last thought and the move list.

import { token } from "./board.js";
import { byId, html, rewrite } from "./dom.js";

const WORST_MOVES = 5;
const LEAST_LOSS = 0.05;
export const COMPILING = "Compiling for this machine. It can take a minute, and only the first time.";

const recordedHere = (table) => (table.ply === table.end ? table.recorded : null);

function statusText(table) {
  const { game, position } = table;
  if (recordedHere(table)) return table.recorded.text;
  if (position.over) return position.winner === null ? "Draw" : `${game.seats[position.winner]} wins`;
  const seat = game.seats[position.toMove];
  if (table.mustPass(position)) return `${seat} must pass`;
  const again = table.positions[table.ply - 1]?.toMove === position.toMove ? " again" : "";
  if (!table.isBots(position)) return `${seat} to move${again}`;
  return table.busy ? `${seat} is ${table.compiling ? "compiling" : "thinking"}…` : `${seat} to move (paused)`;
}

function passNotice({ game, positions, ply }) {
  const before = positions[[ply, ply - 1].find((at) => at > 0 && positions[at].move === "pass") - 1];
  return before ? `${game.seats[before.toMove]} ${before.mustPass ? "had no move, and passed" : "passed"}.` : "";
}

function thoughtText({ game, positions, ply }) {
  const at = positions.findLastIndex((position, index) => index <= ply && position.thought);
  if (at < 0) return "";
  const { move, seconds, depth, nodes, exact } = positions[at].thought;
  const time = seconds < 1 ? `${(seconds * 1000).toFixed(seconds < 0.01 ? 2 : 0)} ms` : `${seconds.toFixed(1)} s`;
  const search = depth === undefined ? "" : `: depth ${depth}, ${nodes.toLocaleString("en")} nodes${exact ? ", exact" : ""}`;
  return `${game.seats[positions[at - 1].toMove]} chose ${move} in ${time}${search}`;
}

function drawMoves(table) {
  const list = byId("moves");
  const key = `${table.game.name} ${table.ply} ${table.text(table.end)}`;
  if (list.dataset.shown === key) return;
  const hadFocus = list.contains(document.activeElement);
  const buttons = table.positions.map(({ move }, ply) => {
    const state = { class: ply > table.ply ? "ahead" : undefined, "aria-current": ply === table.ply ? "step" : undefined };
    return html("button", { ...state, onclick: () => table.set({ ply }) }, ...(ply ? [html("small", {}, `${ply}. `), html("b", {}, move)] : ["start"]));
  });
  list.style.setProperty("--longest", Math.max(0, ...table.positions.slice(1).map(({ move }) => (move === "pass" ? 0 : move.length))));
  rewrite(list, key, ...buttons.map((button) => html("li", {}, button)));
  list.scrollTop = buttons[table.ply].offsetTop - list.clientHeight / 2;
  if (hadFocus) buttons[table.ply].focus();
}

function drawReview(table, hints) {
  const worst = hints.review().filter(({ loss }) => loss >= LEAST_LOSS).sort((a, b) => b.loss - a.loss).slice(0, WORST_MOVES);
  const entry = ({ ply, seat, move, loss, better }) => {
    const text = `${ply}. ${table.game.seats[seat]}'s ${move} lost ${loss.toFixed(2)}; ${better} was better`;
    return html("li", {}, html("button", { value: ply, onclick: () => table.set({ ply: ply - 1 }) }, text));
  };
  const list = byId("worst");
  const focused = list.contains(document.activeElement) && document.activeElement.value;
  if (rewrite(list, JSON.stringify(worst), ...worst.map(entry)) && focused) {
    (list.querySelector(`[value="${focused}"]`) ?? list.querySelector("button") ?? byId("hints")).focus();
  }
  const { waiting, failed } = hints.progress();
  list.setAttribute("aria-busy", waiting > 0);
  byId("review-note").textContent = reviewText(table.end, waiting, failed, worst.length);
}

function reviewText(moves, waiting, failed, listed) {
  if (waiting) return `Still reviewing: ${moves - waiting - failed} of ${moves} moves are judged so far…`;
  if (failed) return `The review is partial: ${failed} of ${moves} moves could not be judged.`;
  return moves ? `The review is complete${listed ? "" : `: no move lost ${LEAST_LOSS} or more`}.` : "";
}

function hintText(table, hints) {
  const hint = hints.of(table.position);
  const line = hint?.line.length > 1 ? ` At depth ${hint.depth} it expects ${hint.line.slice(0, 8).join(" ")}.` : "";
  const seat = table.game.seats[table.position.toMove];
  return hints.problem || (hint ? `Each move's value is for ${seat}: higher is better.${hint.exact ? " The best is exact." : ""}${line}` : "");
}

/** While the message's own place is off the screen, it floats above the page. */
export function keepMessageInView() {
  const float = (entries) => byId("message").classList.toggle("afloat", entries.at(-1).intersectionRatio < 0.95);
  new IntersectionObserver(float, { threshold: 0.95 }).observe(byId("message-place"));
}

export function drawPanels(table, hints) {
  const { game, position } = table;
  const [status, message] = [statusText(table), [passNotice(table), table.message, table.compiling && COMPILING].filter(Boolean).join(" ")];
  const ending = recordedHere(table) ?? (position.over ? position : null);
  const seat = ending ? ending.winner : position.toMove;
  rewrite(byId("status"), game.name + status, ...(seat === null ? [] : [token(game, seat)]), status);
  rewrite(byId("message"), message, message);
  const discs = [1, -1].map((owner) => position.cells.filter((cell) => cell === owner).length);
  const score = game.countsDiscs ? [token(game, 0), `${discs[0]} – ${discs[1]}`, token(game, 1)] : [`${table.ply} ${table.ply === 1 ? "move" : "moves"}`];
  byId("score").replaceChildren(...score);
  byId("thought").textContent = thoughtText(table);
  byId("hint-note").textContent = hintText(table, hints);
  byId("about").textContent = game.about;
  if (rewrite(byId("paste-message"), table.pasteMessage, table.pasteMessage) && table.pasteMessage) {
    byId("paste-message").scrollIntoView({ block: "nearest" });
  }
  drawReview(table, hints);
  drawMoves(table);
}
