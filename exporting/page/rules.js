// The rules of the games that can be exported. Cells are numbered row by row from the top left.
// A position is { cells, toMove, over, winner, action, last }. A cell holds 1 for the first player, and -1 for the second.

const DIRECTIONS = [-1, 0, 1].flatMap((down) => [-1, 0, 1].map((right) => [down, right])).filter(([down, right]) => down || right);

/** What the cells of the side to move hold. */
export const sideOf = (position) => 1 - 2 * position.toMove;

export const cellsWhere = (cells, test) => [...cells.keys()].filter(test);

class Rules {
  /** `facts` are `rows`, `columns`, `names` of the actions, `startCells`, `lines`, `drops` and the name of its `planes`. */
  constructor(facts) {
    Object.assign(this, facts);
    this.pass = this.names.indexOf("pass");
    this.start = { cells: Int8Array.from(this.startCells), toMove: 0, over: false, winner: null, action: null, last: null };
  }

  /** For a legal action. `put` changes the cells, and gives the sign of the winner, 0 for a draw, or null. */
  play(position, action) {
    const [cells, last] = [position.cells.slice(), this.cellOf(position, action)];
    const result = last === null ? null : this.put(cells, last, sideOf(position));
    return { cells, toMove: 1 - position.toMove, over: result !== null, winner: result ? Number(result < 0) : null, action, last };
  }
}

class LineRules extends Rules {
  #linesThrough;

  constructor(facts) {
    super(facts);
    this.#linesThrough = this.startCells.map(() => []);
    for (const line of this.lines) for (const cell of line) this.#linesThrough[cell].push(line);
  }

  legal({ cells, over }) {
    return over ? [] : cellsWhere(this.names, (action) => !cells[action]);
  }

  cellOf({ cells }, action) {
    let cell = action;
    while (this.drops && cells[cell + this.columns] === 0) cell += this.columns;
    return cell;
  }

  put(cells, cell, side) {
    cells[cell] = side;
    if (this.#linesThrough[cell].some((line) => line.every((one) => cells[one] === side))) return side;
    return cells.includes(0) ? null : 0;
  }
}

class DiscRules extends Rules {
  #rays; // for each cell, the cells that lie in each direction

  constructor(facts) {
    super(facts);
    const ray = (row, column, [down, right]) => {
      const [r, c] = [row + down, column + right];
      return r < 0 || r >= this.rows || c < 0 || c >= this.columns ? [] : [r * this.columns + c, ...ray(r, c, [down, right])];
    };
    this.#rays = this.startCells.map((_, cell) => DIRECTIONS.map((step) => ray(Math.floor(cell / this.columns), cell % this.columns, step)));
  }

  neighbours(cell) {
    return this.#rays[cell].flatMap((ray) => ray.slice(0, 1));
  }

  /** The discs that `side` would turn by playing on the cell. */
  flips(cells, cell, side) {
    const found = [];
    for (const ray of cells[cell] ? [] : this.#rays[cell]) {
      let run = 0;
      while (run < ray.length && cells[ray[run]] === -side) run++;
      if (run && cells[ray[run]] === side) found.push(...ray.slice(0, run));
    }
    return found;
  }

  moves(cells, side) {
    return cellsWhere(cells, (cell) => this.flips(cells, cell, side).length);
  }

  legal(position) {
    const moves = this.moves(position.cells, sideOf(position));
    return moves.length || position.over ? moves : [this.pass];
  }

  cellOf(position, action) {
    return action === this.pass ? null : action;
  }

  put(cells, cell, side) {
    for (const one of [cell, ...this.flips(cells, cell, side)]) cells[one] = side;
    const canMove = (mover) => cells.some((_, one) => this.flips(cells, one, mover).length);
    return canMove(-side) || canMove(side) ? null : Math.sign(cells.reduce((sum, held) => sum + held));
  }
}

export const makeRules = (facts) => new (facts.lines.length ? LineRules : DiscRules)(facts);
