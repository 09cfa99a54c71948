// The game in progress: its positions, who sits where, and the requests that move it on.

import * as api from "./api.js";

const WATCH_DELAY = 450; // ms between the moves of two bots
const PASS_DELAY = 900;

const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Table {
  game;
  start = ""; // a board line, if the game began from one
  positions = []; // as the server describes them, each with the bot's `thought` and the hinter's `hint` once known
  ply = 0; // the position shown; bots wait while it is not the last
  seats;
  hinter;
  hints = false;
  paused = false;
  busy = false;
  message = "";
  hintProblem = "";
  #moving = new AbortController();
  #hinting = new AbortController();
  #draw;

  constructor(draw) {
    this.#draw = draw;
  }

  get end() {
    return this.positions.length - 1;
  }

  get position() {
    return this.positions[this.ply];
  }

  get watching() {
    return this.seats.every((seat) => seat.spec !== "human");
  }

  isBots(position) {
    return !position.over && this.seats[position.toMove].spec !== "human";
  }

  mustPass(position) {
    return position.legal[0]?.cell === null;
  }

  text(ply) {
    return [this.start, ...this.positions.slice(1, ply + 1).map((position) => position.move)].join(" ").trim();
  }

  /** Throws if the server refuses the moves, and then the game stays as it was. */
  async load(game, moves, ply = Infinity) {
    const signal = this.#interrupt();
    try {
      const { start, positions } = await api.line(game.name, moves, 0, signal);
      Object.assign(this, { game, start, positions, ply: Math.min(ply, positions.length - 1), message: "" });
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      if (!signal.aborted && this.game) this.#changed();
    }
  }

  /** Change the seats, the pause or the ply shown. Whatever was on its way is dropped. */
  set(changes) {
    this.#interrupt();
    Object.assign(this, { message: "" }, changes);
    this.#changed();
  }

  setHints(changes) {
    if (changes.hinter) for (const position of this.positions) delete position.hint;
    Object.assign(this, changes);
    this.#draw();
    this.#fetchHints();
  }

  say(message) {
    this.message = message;
    this.#draw();
  }

  /** The nearest ply in that direction where a person has a choice; any ply if two bots play. */
  stop(direction) {
    for (let ply = this.ply + direction; ply >= 0 && ply <= this.end; ply += direction) {
      const position = this.positions[ply];
      if (this.watching || ply === this.end || !(this.isBots(position) || this.mustPass(position))) return ply;
    }
    return null;
  }

  play(move) {
    this.#move((signal) => this.#after(move, signal));
  }

  /** Let the bot, or a forced pass, take this turn. */
  step(delay = 0) {
    const { position, game } = this;
    const think = (signal) =>
      api.think(game.name, this.text(this.ply), this.seats[position.toMove], signal).then(({ next, ...thought }) => ({ ...next, thought }));
    this.#move(async (signal) => {
      const coming = this.mustPass(position) ? this.#after(position.legal[0].move, signal) : think(signal);
      return (await Promise.all([coming, delay && wait(delay)]))[0];
    });
    this.#draw();
  }

  async #after(move, signal) {
    return (await api.line(this.game.name, `${this.text(this.ply)} ${move}`, this.ply + 1, signal)).positions[0];
  }

  /** `fetchNext` gives the position after the one shown, which replaces any that followed. */
  async #move(fetchNext) {
    const signal = this.#interrupt();
    Object.assign(this, { busy: true, message: "" });
    try {
      const next = await fetchNext(signal);
      if (signal.aborted) return;
      this.positions = [...this.positions.slice(0, this.ply + 1), next];
      Object.assign(this, { ply: this.end, busy: false });
      this.#changed();
    } catch (error) {
      if (signal.aborted) return;
      Object.assign(this, { busy: false, message: error.message, paused: this.paused || this.isBots(this.position) });
      this.#draw();
    }
  }

  #interrupt() {
    this.#moving.abort();
    this.#moving = new AbortController();
    this.busy = false;
    return this.#moving.signal;
  }

  #changed() {
    const position = this.position;
    const waiting = this.ply < this.end || (this.paused && this.isBots(position));
    if (!waiting && this.mustPass(position)) this.step(PASS_DELAY);
    else if (!waiting && this.isBots(position)) this.step(this.watching ? WATCH_DELAY : 0);
    else this.#draw();
    this.#fetchHints();
  }

  /** The position shown comes first, then the others for the chart, one request at a time. */
  async #fetchHints() {
    this.#hinting.abort();
    const { signal } = (this.#hinting = new AbortController());
    this.hintProblem = "";
    for (const ply of this.hints ? [this.ply, ...[...this.positions.keys()].reverse()] : []) {
      const position = this.positions[ply];
      if (position.hint || position.over) continue;
      try {
        position.hint = await api.think(this.game.name, this.text(ply), this.hinter, signal);
      } catch (error) {
        if (signal.aborted) return;
        this.hintProblem = error.message;
        return this.#draw();
      }
      this.#draw();
    }
  }
}
