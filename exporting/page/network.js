// The pattern network's forward pass, as agents/networks/pattern/ defines it, for dense and sparse networks alike.
// exporting/html.py writes the tensors.

import { writePlanes } from "./planes.js";

function fromBase64(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
  return bytes;
}

/** Each array has its first bytes, then its second bytes, and so on. */
function joined(bytes, Type, length) {
  const [size, whole] = [Type.BYTES_PER_ELEMENT, new Uint8Array(length * Type.BYTES_PER_ELEMENT)];
  for (let part = 0; part < size; part++) for (let at = 0; at < length; at++) whole[at * size + part] = bytes[part * length + at];
  return new Type(whole.buffer);
}

export async function readTensors(arrays, text) {
  const packed = new Blob([fromBase64(text)]).stream();
  let bytes = new Uint8Array(await new Response(packed.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer());
  const tensors = {};
  for (const { name, type, length } of arrays) {
    tensors[name] = joined(bytes, { uint16: Uint16Array, uint32: Uint32Array, float32: Float32Array }[type], length);
    bytes = bytes.subarray(tensors[name].byteLength);
  }
  return tensors;
}

/** It keeps the last position's sums, and changes only the rows of the patterns that read a changed bit. */
export class Network {
  #facts;
  #tensors;
  #bits;
  #indices;
  #rows;
  #totals; // for each region, and last for the patterns in none

  /** `facts` are `width`, `lanes`, `bent`, `tableScale`, `regions` and `unproven`. */
  constructor(facts, tensors) {
    this.#facts = facts;
    this.#tensors = tensors;
    this.#bits = new Uint8Array(tensors.termStarts.length - 1);
    this.#indices = new Uint16Array(tensors.starts.length);
    this.#rows = new Uint32Array(tensors.starts.length); // The first row is all zeros.
    this.#totals = new Int32Array((facts.regions + 1) * facts.width);
    for (const pattern of this.#rows.keys()) this.#updateRow(pattern);
  }

  /** Each legal action's `value` for the side to move, and the position `after` it. */
  options(rules, position) {
    return rules.legal(position).map((action) => {
      const after = rules.play(position, action);
      const result = after.winner === null ? 0 : after.winner === position.toMove ? 1 : -1;
      return { action, after, value: after.over ? result : -this.#facts.unproven * this.#value(rules, after) };
    });
  }

  #value(rules, position) {
    const bits = new Uint8Array(this.#bits.length);
    writePlanes(rules, position, bits);
    this.#read(bits);
    const pieces = position.cells.reduce((sum, held) => sum + Math.abs(held), 0);
    return Math.tanh(this.#logit(this.#sums(), this.#tensors.stages[pieces]));
  }

  #read(bits) {
    const [{ termStarts, termPatterns, termWeights }, touched] = [this.#tensors, new Set()];
    for (let bit = 0; bit < bits.length; bit++) {
      const change = bits[bit] - this.#bits[bit];
      for (let term = termStarts[bit]; change && term < termStarts[bit + 1]; term++) {
        this.#indices[termPatterns[term]] += change * termWeights[term];
        touched.add(termPatterns[term]);
      }
    }
    this.#bits = bits;
    for (const pattern of touched) this.#updateRow(pattern);
  }

  /** The table lies column by column, and holds a weight w as 2w, or as -2w - 1 if it is negative. */
  #updateRow(pattern) {
    const [{ table, rowMap, starts, lastIndices, regionOf }, { width }] = [this.#tensors, this.#facts];
    const [old, row] = [this.#rows[pattern], rowMap[starts[pattern] + Math.min(this.#indices[pattern], lastIndices[pattern])]];
    const [height, first] = [table.length / width, regionOf[pattern] * width];
    for (let column = 0; row !== old && column < width; column++) {
      const added = table[column * height + row];
      const removed = table[column * height + old];
      this.#totals[first + column] += ((added >> 1) ^ -(added & 1)) - ((removed >> 1) ^ -(removed & 1));
    }
    this.#rows[pattern] = row;
  }

  #sums() {
    const { width, lanes, bent, regions, tableScale } = this.#facts;
    const sums = new Float64Array(width);
    this.#totals.forEach((total, at) => {
      if (total > 0 || at >= regions * width || !bent[at % lanes]) sums[at % width] += total / tableScale;
    });
    return sums;
  }

  /** A stage's weights are those of the hidden layer, its bias, and those to the output from it and from the sums. */
  #logit(sums, stage) {
    const [{ width, lanes }, { body }] = [this.#facts, this.#tensors];
    const first = stage * ((width + 2) * lanes + width);
    const bias = first + width * lanes;
    let logit = sums.reduce((sum, one, column) => sum + one * body[bias + 2 * lanes + column], 0);
    for (let unit = 0; unit < lanes; unit++) {
      let hidden = body[bias + unit];
      for (let column = 0; column < width; column++) if (sums[column] > 0) hidden += sums[column] * body[first + column * lanes + unit];
      logit += Math.max(0, hidden) * body[bias + lanes + unit];
    }
    return logit;
  }
}
