// The game in progress: its positions, who sits where, and the requests that move it on.
// Every change goes through #change, which drops what was on its way and any message about the old state. One that
// would lose moves shelves the game first, for Undo, and tells the page to give it a place in the browser's history.

import * as api from "./api.js";

const WATCH_DELAY = 450; // ms between the moves of two bots
const PASS_DELAY = 900;
const GAME_FIELDS = ["game", "start", "positions", "ply", "seats", "hinter", "paused", "stored"];

const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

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
  busy = false;
  compiling = false;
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
    try {
      const { start, positions } = await this.#line(game, moves, signal);
      const { seats, hinter, hints } = { ...this, ...settings };
      const [first, second, source] = [["first", seats[0]], ["second", seats[1]], ["hinter", hinter]].map((one) => this.#fit(...one, game, positions.at(-1)));
      const message = [first.note, second.note, hints && source.note].filter(Boolean).join(" ");
      const changes = { ...settings, seats: [first.player, second.player], hinter: source.player, message, game, start, positions };
      if (first.note || second.note) changes.paused = true; // A bot's move would clear the message.
      if (onopen) this.#shelf = [];
      onopen?.();
      this.#change({ ...changes, ply: Math.min(ply, positions.length - 1), pasteMessage: "" }, onopen ? null : -1);
    } catch (error) {
      if (signal.aborted) return;
      if (this.game) this.#change({ paused: this.paused || this.#movesItself(this.position) });
      throw error;
    }
  }

  /** Change the pause or the ply shown. */
  set(changes) {
    this.#change(changes);
  }

  /** Bots wait for Resume after this, since the other seat may be about to change too. */
  seat(number, player) {
    const fitted = this.#fit(["first", "second"][number], player, this.game, this.position);
    this.seats = this.seats.with(number, fitted.player);
    this.#change({ paused: this.watching || this.isBots(this.position), message: fitted.note });
  }

  hintFrom(player) {
    const fitted = this.#fit("hinter", player, this.game, this.position);
    this.show({ hinter: fitted.player, message: fitted.note });
  }

  /** For what leaves the game alone: the hints, and messages. */
  show(changes) {
    Object.assign(this, changes);
    this.#onchange(false);
  }

  /** The nearest ply in that direction where a person has a choice; any ply if two bots play. */
  stop(direction) {
    for (let ply = this.ply + direction; ply >= 0 && ply <= this.end; ply += direction) {
      if (this.watching || ply === this.end || !this.#movesItself(this.positions[ply])) return ply;
    }
    return null;
  }

  undo() {
    const [ply, top] = [this.stop(-1), this.#shelf.at(-1)];
    if (!top || !(this.#justShelved || ply === null || ply <= top.until)) return this.#change({ ply: ply ?? this.ply });
    this.#change({ ...this.#shelf.pop().fields, pasteMessage: "" }, null, true);
  }

  /** A person's own move ends a pause. One that is made for a bot does not. */
  play(move) {
    this.paused &&= this.isBots(this.position);
    if (this.positions[this.ply + 1]?.move === move) this.#change({ ply: this.stop(1) });
    else this.#move((signal) => this.#after(move, signal));
  }

  /** Show the stored game's next move, or else let the bot or a forced pass take this turn. */
  step() {
    this.paused = this.paused || this.watching;
    if (this.ply < this.end) this.#change({ ply: this.ply + 1 });
    else this.#takeTurn(0);
  }

  #movesItself(position) {
    return this.isBots(position) || this.mustPass(position);
  }

  #takeTurn(delay) {
    const { position, game } = this;
    const think = (signal) =>
      api.think(game.name, this.text(this.ply), this.seats[position.toMove], false, signal).then(({ next, ...thought }) => ({ ...next, thought }));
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

  async #after(move, signal) {
    return (await api.line(this.game.name, [this.text(this.ply), move].filter(Boolean).join(this.game.separator), this.ply + 1, signal)).positions[0];
  }

  /** `fetchNext` gives the position after the one shown, which replaces any that followed. */
  async #move(fetchNext) {
    const signal = this.#interrupt();
    this.show({ busy: true, message: "" });
    try {
      const next = await fetchNext(signal);
      if (signal.aborted) return;
      const [wasShelved, isBots] = [this.#justShelved, this.#movesItself(this.position)];
      this.#change({ positions: [...this.positions.slice(0, this.ply + 1), next], ply: this.ply + 1 }, this.ply < this.end ? this.ply : null);
      this.#justShelved ||= wasShelved && isBots;
    } catch (error) {
      if (!signal.aborted) this.show({ busy: false, message: error.message, paused: this.paused || this.#movesItself(this.position) });
    }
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
    Object.assign(this, { message: "", selected: null }, changes);
    this.#seen.set(`${this.game.name} ${this.text(this.end)}`, { start: this.start, positions: this.positions });
    this.#onchange(isNew);
    if (!this.#movesItself(this.position) || this.waiting) return;
    this.#takeTurn(this.mustPass(this.position) ? PASS_DELAY : this.watching ? WATCH_DELAY : 0);
  }
}
