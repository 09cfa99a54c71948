// The text around the board: status, score, the bot's last thought and the move list.

import { token } from "./board.js";
import { byId, enable, html, offer, onPress, rewrite } from "./dom.js";
import { describe, levelOf } from "./players.js";

const LEAST_LOSS = 0.05;
const LONG_WAIT = 2; // seconds beyond a search, which are worth a word
export const DELAYS = {
  compiling: "Compiling for this machine. It can take a minute, and only the first time.",
  loading: "Loading the player. A network's levels are measured from games, which can take half a minute, once.",
  silent: "The server does not answer, and the page is still waiting. Is plyground serve suspended?",
};

const recordedHere = (table) => (table.ply === table.end ? table.recorded : null);

function statusText(table) {
  const { game, position } = table;
  if (recordedHere(table)) return table.recorded.text;
  if (position.over) return position.winner === null ? "Draw" : `${game.seats[position.winner]} wins${position.margin ? ` by ${position.margin}` : ""}`;
  const seat = game.seats[position.toMove];
  if (table.mustPass(position)) return `${seat} must pass`;
  const again = table.positions[table.ply - 1]?.toMove === position.toMove ? " again" : "";
  if (!table.isBots(position)) return `${seat} to move${again}`;
  return table.busy ? `${seat} is ${{ compiling: "compiling", loading: "loading" }[table.delay] ?? "thinking"}…` : `${seat} to move (paused)`;
}

function passNotice({ game, positions, ply }) {
  const before = positions[[ply, ply - 1].find((at) => at > 0 && positions[at].move === "pass") - 1];
  return before ? `${game.seats[before.toMove]} ${before.mustPass ? "had no move, and passed" : "passed"}.` : "";
}

function thoughtText({ game, positions, ply }) {
  const at = positions.findLastIndex((position, index) => index <= ply && position.thought);
  if (at < 0) return "";
  const { move, seconds, waited, depth, nodes, exact } = positions[at].thought;
  const time = seconds < 1 ? `${(seconds * 1000).toFixed(seconds < 0.01 ? 2 : 0)} ms` : `${seconds.toFixed(1)} s`;
  const search = depth === undefined ? "" : `: depth ${depth}, ${nodes.toLocaleString("en")} nodes${exact ? ", exact" : ""}`;
  const wait = waited - seconds > LONG_WAIT ? `, after a wait of ${Math.round(waited - seconds)} s` : "";
  return `${game.seats[positions[at - 1].toMove]} chose ${move} in ${time}${wait}${search}`;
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

/** The seat of the only person at the table, or -1. */
const personsSeat = ({ seats }) => (seats.filter(({ spec }) => spec === "human").length === 1 ? seats.findIndex(({ spec }) => spec === "human") : -1);

/** Whose side a person has, against whom, and a way to an easier game where the opponent has levels. */
function drawSides(table) {
  const seat = personsSeat(table);
  const opponent = table.seats[1 - seat];
  const level = opponent && levelOf(opponent);
  byId("you").textContent = opponent ? `You are ${table.game.seats[seat]}, against ${level ? `level ${level} of 10` : describe(opponent)}.` : "";
  byId("easier").hidden = !level;
  enable(byId("easier"), level > 1);
  onPress(byId("easier"), () => table.seat(1 - seat, { spec: `dqn:level=${Math.floor((level * 2) / 3)}`, checkpoint: opponent.checkpoint }));
}

/** The seat whose moves are listed, or -1 for both. Until a side is chosen, it is the person's own. */
function reviewedSeat(table) {
  const select = byId("side");
  const seat = Number(select.dataset.chosen ?? (table.studying ? -1 : personsSeat(table)));
  offer(select, [[-1, "The worst moves of both"], ...table.game.seats.map((name, one) => [one, `${name}'s worst moves`])], seat);
  select.onchange = () => {
    select.dataset.chosen = select.value;
    table.show({});
  };
  return seat;
}

function drawReview(table, hints) {
  const side = reviewedSeat(table);
  const worst = hints.review().filter(({ loss, seat }) => loss >= LEAST_LOSS && [-1, seat].includes(side)).sort((a, b) => b.loss - a.loss);
  const show = (ply) => {
    table.set({ ply });
    byId("board").scrollIntoView({ block: "nearest" });
  };
  const entry = ({ ply, seat, move, loss, better }) => {
    const text = `${ply}. ${table.game.seats[seat]}'s ${move} lost ${loss.toFixed(2)}; ${better} was better`;
    return html("li", {}, html("button", { value: ply, onclick: () => show(ply - 1) }, text));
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
  return hints.outage || hints.problem || (hint ? `Each move's value is for ${seat}: higher is better.${hint.exact ? " The best is exact." : ""}${line}` : "");
}

/** While the message's own place is off the screen, it floats above the page. */
export function keepMessageInView() {
  const float = (entries) => byId("message").classList.toggle("afloat", entries.at(-1).intersectionRatio < 0.95);
  new IntersectionObserver(float, { threshold: 0.95 }).observe(byId("message-place"));
}

export function drawPanels(table, hints) {
  const { game, position } = table;
  const notice = (!recordedHere(table) && position.reason) || passNotice(table);
  const [status, message] = [statusText(table), [table.message, DELAYS[table.delay]].filter(Boolean).join(" ")];
  const ending = recordedHere(table) ?? (position.over ? position : null);
  const seat = ending ? ending.winner : position.toMove;
  rewrite(byId("status"), game.name + status, ...(seat === null ? [] : [token(game, seat)]), status);
  rewrite(byId("message"), notice + message, html("span", { class: "notice" }, notice), notice && message && " ", message);
  byId("message").classList.toggle("blank", !notice && !message);
  const discs = [1, -1].map((owner) => position.cells.filter((cell) => cell === owner).length);
  const score = game.countsDiscs ? [token(game, 0), `${discs[0]} – ${discs[1]}`, token(game, 1)] : [`${table.ply} ${table.ply === 1 ? "move" : "moves"}`];
  byId("score").replaceChildren(...score);
  byId("thought").textContent = thoughtText(table);
  byId("hint-note").textContent = hintText(table, hints);
  byId("about").textContent = game.about;
  if (rewrite(byId("paste-message"), table.pasteMessage, table.pasteMessage) && table.pasteMessage) {
    byId("paste-message").scrollIntoView({ block: "nearest" });
  }
  drawSides(table);
  drawReview(table, hints);
  drawMoves(table);
}
