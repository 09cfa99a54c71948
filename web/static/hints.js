// The hinter's view of every position of the game, and the review that follows from it.

import * as api from "./api.js";
import { canSolve } from "./players.js";

const LOOK_AGAIN = 2000; // ms between checks of whether a checkpoint has been trained further, or a server is back

export class Hints {
  problem = ""; // why the position shown has no hint
  outage; // why none comes for now
  #table;
  #draw;
  #known = new WeakMap(); // by position
  #failed = new WeakSet();
  #source = "";
  #wanted = "";
  #running = new AbortController();

  constructor(table, draw) {
    this.#table = table;
    this.#draw = draw;
  }

  of(position) {
    return (this.#table.hints && this.#known.get(position)) || undefined;
  }

  /** For each move that is judged so far: what it lost against the best move in the same position. */
  review() {
    const { positions } = this.#table;
    return positions.slice(1).flatMap(({ move }, index) => {
      const hint = this.of(positions[index]);
      if (!hint) return [];
      const [best, played] = [hint.standings[hint.move], hint.standings[move]];
      return [{ ply: index + 1, seat: positions[index].toMove, move, better: hint.move, best, played, loss: best - played }];
    });
  }

  /** How many of the game's moves are still to be judged, and how many the hinter could not judge. */
  progress() {
    const unjudged = this.#table.positions.slice(0, -1).filter((position) => !this.of(position));
    const failed = unjudged.filter((position) => this.#failed.has(position)).length;
    return { waiting: unjudged.length - failed, failed };
  }

  /** Call it after any change. It starts again only if there is something else to fetch. */
  update() {
    const { hints, hinter, game, ply, end, positions } = this.#table;
    const wanted = JSON.stringify([hints, hinter, game.name, ply, this.#table.text(end)]);
    if (wanted === this.#wanted && positions === this.positions) return;
    Object.assign(this, { problem: "", positions });
    this.#wanted = wanted;
    this.#failed = new WeakSet();
    this.#running.abort();
    this.#running = new AbortController();
    if (!this.#source.startsWith(JSON.stringify(hinter))) this.#known = new WeakMap();
    if (hints) this.#fetch(this.#running.signal);
  }

  /** The position shown comes first, then the others, one request at a time. One that fails stops no other. */
  async #fetch(signal) {
    const table = this.#table;
    const { hinter, game, positions } = table;
    const again = () => setTimeout(() => signal.aborted || this.#fetch(signal), LOOK_AGAIN);
    const waitFor = (outage) => {
      this.#report(outage);
      again();
    };
    const version = hinter.checkpoint ? await api.version(hinter.checkpoint, signal).catch((error) => (error.isOutage ? error : "")) : "";
    if (signal.aborted) return;
    if (version.isOutage) return waitFor(version);
    if (version) this.#report(null);
    if (this.#source !== JSON.stringify(hinter) + version) this.#known = new WeakMap();
    this.#source = JSON.stringify(hinter) + version;
    for (const ply of [table.ply, ...[...positions.keys()].reverse()]) {
      if (this.#known.has(positions[ply]) || positions[ply].over) continue;
      try {
        if (hinter.spec.startsWith("solver") && !canSolve(game, positions[ply])) {
          throw new Error(`The solver gives hints once ${game.solverReach} squares or fewer are empty.`);
        }
        this.#known.set(positions[ply], await api.think(game.name, table.text(ply), hinter, true, signal));
        this.#report(null);
      } catch (error) {
        if (signal.aborted) return;
        if (error.isOutage) return waitFor(error);
        this.#failed.add(positions[ply]);
        if (ply === table.ply) this.problem = error.message;
      }
      this.#draw();
    }
    if (hinter.checkpoint) again();
  }

  /** Say that the server is away, or with null, take that back. */
  #report(outage) {
    if (!outage && this.#table.isCutOff) this.#table.show({ message: "" });
    if (outage?.message === this.outage) return;
    this.outage = outage?.message;
    this.#draw();
  }
}
