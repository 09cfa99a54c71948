// The game in progress: its positions, who sits where, and the requests that move it on.
// Every change goes through #change, which drops what was on its way and any message about the old state. One that
// would lose moves shelves the game first, for Undo, and tells the page to give it a place in the browser's history.

import * as api from "./api.js";

const WATCH_DELAY = 450; // ms between the moves of two bots
const PASS_DELAY = 900;
const GAME_FIELDS = ["game", "start", "positions", "ply", "paused", "stored", "studying"];

const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const nameOf = ({ spec, checkpoint }) => `${spec} ${checkpoint}`;

export class Table {
  game;
  start = ""; // a board line, if the game began from one
  positions = []; // as the server describes them, each with the bot's `thought` once known
  ply = 0; // the position shown; bots wait while it is not the last
  seats;
  hinter;
  hints = false;
  paused = false;
  stored = null; // the games that were last loaded, and the `index` of the one that was opened
  studying = false; // whether the game was loaded, so that only Resume ends its pause
  deeds = 0; // how often a person has changed the game. What was asked for before the last of those is no longer wanted.
  busy = false;
  delay = ""; // why the server is slow
  isCutOff = false; // whether the message is that the server does not answer
  selected = null; // a cell that has been chosen, before the move is complete
  message = "";
  pasteMessage = "";
  #shelf = []; // the games that were replaced, each with the ply at which Undo brings it back
  #justShelved = false;
  #seen = new Map(); // every game that has been here, so that Back finds it without the server
  #moving = new AbortController();
  #onchange;
  #fit;

  /** `fit` gives the player that can take a role in a game and a position, with a note if that is another. */
  constructor(onchange, fit) {
    this.#onchange = onchange;
    this.#fit = fit;
  }

  get end() {
    return this.positions.length - 1;
  }

  get position() {
    return this.positions[this.ply];
  }

  /** The `text` and `winner` of a stored game's result, while the table holds that game and its board shows another. */
  get recorded() {
    const one = this.stored?.game === this.game.name ? this.stored.games[this.stored.index] : null;
    return (one?.moves === this.text(this.end) && one.recorded) || null;
  }

  get watching() {
    return this.seats.every((seat) => seat.spec !== "human");
  }

  /** Whether the game stands still until Resume or Step. */
  get waiting() {
    return this.#movesItself(this.position) && (this.paused || this.ply < this.end);
  }

  get canStep() {
    return this.ply < this.end || (!this.busy && this.#movesItself(this.position));
  }

  get canUndo() {
    return this.stop(-1) !== null || this.#shelf.length > 0;
  }

  isBots(position) {
    return !position.over && this.seats[position.toMove].spec !== "human";
  }

  mustPass(position) {
    return position.mustPass;
  }

  text(ply) {
    return `${this.start} ${this.positions.slice(1, ply + 1).map((position) => position.move).join(this.game.separator)}`.trim();
  }

  /**
   * Throws if the server refuses, and then nothing has changed. A game from the address is not shelved, and
   * `onopen` is called just before it takes the table.
   */
  async open({ game, moves, ply = Infinity, ...settings }, onopen = null) {
    const signal = this.#interrupt();
    this.deeds++;
    try {
      const { start, positions } = await this.#line(game, moves, signal);
      if (signal.aborted) return;
      const changes = this.#withPlayers({ studying: false, ...settings, game, start, positions });
      if (onopen) this.#shelf = [];
      onopen?.();
      this.#change({ ...changes, ply: Math.min(ply, positions.length - 1), pasteMessage: settings.stored?.notes ?? "" }, onopen ? null : -1);
    } catch (error) {
      if (signal.aborted) return;
      if (this.game) this.#change({ paused: this.paused || this.#movesItself(this.position) });
      throw error;
    }
  }

  /** The changes that bring in a game, with the players that are chosen now, or those who can take their places there. */
  #withPlayers(changes) {
    const { seats, hinter, hints, game, positions } = { ...this, ...changes };
    const [first, second, source] = [["first", seats[0]], ["second", seats[1]], ["hinter", hinter]].map((one) => this.#fit(...one, game, positions.at(-1)));
    const message = [first.note, second.note, hints && source.note].filter(Boolean).join(" ");
    const pause = (first.note || second.note) && { paused: true }; // A bot's move would clear the message.
    return { ...changes, seats: [first.player, second.player], hinter: source.player, message, ...pause };
  }

  /** Change the pause or the ply shown. */
  set(changes) {
    this.deeds++;
    this.#change(changes);
  }

  /** Bots wait for Resume after this, since the other seat may be about to change too. */
  seat(number, player, note = "") {
    const fitted = this.#fit(["first", "second"][number], player, this.game, this.position);
    this.seats = this.seats.with(number, fitted.player);
    this.#change({ paused: this.watching || this.isBots(this.position), message: fitted.note || note });
  }

  hintFrom(player) {
    const fitted = this.#fit("hinter", player, this.game, this.position);
    this.show({ hinter: fitted.player, message: fitted.note });
  }

  /** For what leaves the game alone: the hints, and messages. */
  show(changes) {
    Object.assign(this, "message" in changes && { isCutOff: false }, changes);
    this.#onchange(false);
  }

  /** The nearest ply in that direction where a person has a choice; any ply if two bots play. */
  stop(direction) {
    for (let ply = this.ply + direction; ply >= 0 && ply <= this.end; ply += direction) {
      if (this.watching || ply === this.end || !this.#movesItself(this.positions[ply])) return ply;
    }
    return null;
  }

  /** Show why something could not be done. */
  fail(error, changes = {}) {
    this.show({ ...changes, message: error.message, isCutOff: Boolean(error.isOutage) });
  }

  undo() {
    this.deeds++;
    const [ply, top] = [this.stop(-1), this.#shelf.at(-1)];
    if (!top || !(this.#justShelved || ply === null || ply <= top.until)) return this.#change({ ply: ply ?? this.ply });
    this.#change({ ...this.#withPlayers(this.#shelf.pop().fields), pasteMessage: "" }, null, true);
  }

  /** A person's own move ends a pause, unless the game was loaded. One that is made for a bot does not. */
  play(move) {
    this.deeds++;
    this.paused &&= this.studying || this.isBots(this.position);
    if (this.positions[this.ply + 1]?.move === move && this.#repliesStand()) this.#change({ ply: this.stop(1) });
    else this.#move((signal) => this.#after(move, signal));
  }

  /** Whether the bots' moves that followed the next one came from the players that are seated now. */
  #repliesStand() {
    const replies = this.positions.slice(this.ply + 2, this.stop(1) + 1);
    return replies.every(({ thought }) => !thought || thought.by === nameOf(this.seats[thought.seat]));
  }

  /** Show the stored game's next move, or else let the bot or a forced pass take this turn. */
  step() {
    this.deeds++;
    this.paused = this.paused || this.watching;
    if (this.ply < this.end) this.#change({ ply: this.ply + 1 });
    else this.#takeTurn(0);
  }

  #movesItself(position) {
    return this.isBots(position) || this.mustPass(position);
  }

  #takeTurn(delay) {
    const { position, game } = this;
    const think = async (signal) => {
      const [seat, player, asked] = [position.toMove, this.seats[position.toMove], performance.now()];
      const { next, ...thought } = await api.think(game.name, this.text(this.ply), player, false, signal);
      return [{ ...next, thought: { ...thought, seat, by: nameOf(player), waited: (performance.now() - asked) / 1000 } }];
    };
    this.#move(async (signal) => {
      const coming = this.mustPass(position) ? this.#after(position.legal[0].move, signal) : think(signal);
      return (await Promise.all([coming, delay && wait(delay)]))[0];
    });
  }

  async #line(game, moves, signal) {
    try {
      return await api.line(game.name, moves, 0, signal);
    } catch (error) {
      if (signal.aborted || !error.isOutage || !this.#seen.has(`${game.name} ${moves}`)) throw error;
      return this.#seen.get(`${game.name} ${moves}`);
    }
  }

  /** The positions that a move leads through. What a person types may hold several steps, but only of one turn. */
  async #after(move, signal) {
    const { game, position, ply } = this;
    const isListed = position.legal.some((one) => one.move === move);
    const bare = isListed ? move : move.replace(/^\d+\s*[.)\u2026]+\s*|[\s!?.]+$/g, ""); // A number would join the game's own.
    const line = bare && (await api.line(game.name, [this.text(ply), bare].filter(Boolean).join(game.separator), ply + 1, signal));
    const steps = line ? line.positions : [];
    if (!steps.length) throw new Error(`'${move}' is not a move.`);
    if (steps.slice(0, -1).some(({ toMove }) => toMove !== position.toMove)) throw new Error(`'${move}' is more than one move: give one at a time.`);
    return steps;
  }

  /** `fetchNext` gives the positions after the one shown, which replace any that followed. */
  async #move(fetchNext) {
    const signal = this.#interrupt();
    this.show({ busy: true, message: "" });
    try {
      const next = await fetchNext(signal);
      if (signal.aborted) return;
      const [wasShelved, isBots] = [this.#justShelved, this.#movesItself(this.position)];
      this.#change({ positions: [...this.positions.slice(0, this.ply + 1), ...next], ply: this.ply + next.length }, this.ply < this.end ? this.ply : null);
      this.#justShelved ||= wasShelved && isBots;
    } catch (error) {
      if (!signal.aborted) this.fail(error, { busy: false, paused: this.paused || this.#movesItself(this.position) });
    }
  }

  /** In the middle of a turn, such as a double jump: the piece that has just moved, if only it may go on. */
  #pieceInHand() {
    const { position, positions, ply } = this;
    const goesOn = positions[ply - 1]?.toMove === position.toMove && position.legal.length && !this.isBots(position);
    return goesOn && position.legal.every(({ origin }) => origin === position.last) ? position.last : null;
  }

  #interrupt() {
    this.#moving.abort();
    this.#moving = new AbortController();
    this.busy = false;
    return this.#moving.signal;
  }

  /** `shelveUntil` is null if the change loses no move. Otherwise, Undo to that ply or before it restores the game. */
  #change(changes, shelveUntil = null, restores = false) {
    this.#interrupt();
    const shelves = shelveUntil !== null && this.end > 0;
    if (shelves) this.#shelf.push({ until: shelveUntil, fields: Object.fromEntries(GAME_FIELDS.map((name) => [name, this[name]])) });
    this.#justShelved = shelves || (this.#justShelved && shelveUntil !== null);
    const isNew = shelves || (restores && this.end > 0);
    Object.assign(this, { message: "", isCutOff: false }, changes);
    this.selected = this.#pieceInHand();
    this.#seen.set(`${this.game.name} ${this.text(this.end)}`, { start: this.start, positions: this.positions });
    this.#onchange(isNew);
    if (!this.#movesItself(this.position) || this.waiting) return;
    this.#takeTurn(this.mustPass(this.position) ? PASS_DELAY : this.watching ? WATCH_DELAY : 0);
  }
}
