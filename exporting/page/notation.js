// The grammar of a move list, as games/move_lists.py has it for squares and columns. docs/players.md states it, and
// both readers must pass tests/data/move-lists.toml. A turn is { number, words }: the moves after one move number.

const MAX_TEXT = 10_000;
const DASHES = String.raw`\-\u2010-\u2015\u2212`;
const DASH = `[${DASHES}]`;
const GAPS = String.raw`\s,;|/\[\]"'`;
const MARK = String.raw`(?<![a-z0-9])([0-9]{1,4})(?:((?:\.\s*)?(?:\.\.+|…))|[.):]`;
const NUMBER = new RegExp(`${MARK})`, "gi");
const NUMBER_OR_BARE = new RegExp(String.raw`${MARK}|(?=\s|$))`, "gi");
const STARTS_BARE = /^[0-9]{1,4}\s+[a-z]/i;
const PRAISE = /(?<=[a-z0-9])\s?[!?]{1,2}/gi;
const RESULTS = String.raw`1\s?${DASH}\s?0|0\s?${DASH}\s?1|(?:1/2|½)\s?${DASH}\s?(?:1/2|½)|\*`;
const closing = (results) => new RegExp(String.raw`(?<=[\s,;])\(?(${results})\)?\.?[\s,;|"']*$`);
const CLOSING_RESULT = closing(RESULTS);
const CLOSING_RESULT_OR_DISCS = closing(String.raw`${RESULTS}|[0-9][0-9]?\s?[${DASHES}:]\s?[0-9][0-9]?`);
const ENDS_IN_DUE_NUMBER = /^[\s"'[]*1(?:[.):][^.):]*[^0-9.):]2)?\.$/; // as in 1. 4 4 2.
const SQUARE = new RegExp(
  String.raw`[a-z][0-9]+|(?:pass|pa|ps)(?=[a-z][0-9]|pa|ps|[^a-z]|$)|(?<!${DASH})${DASH}{2}(?!${DASH})|[0-9]+|\p{L}+[0-9]*|[^${GAPS}${DASHES}.…]`,
  "giu",
);
const PASS = new RegExp(`^(?:pass|pa|ps|${DASH}{2})$`, "i");
const GROUP = new RegExp(`([^${GAPS}${DASHES}]+)`);
const SIGNED = new RegExp(String.raw`(?:^|[\s,;|\[])${DASH}[0-9]`);
const ALPHABET = "abcdefghijklmnopqrstuvwxyz";
const MOST_LISTED = 40; // legal moves, in an error

export function quote(text) {
  const quoted = `'${text.replaceAll("\n", "\\n").replaceAll("\r", "\\r").replaceAll("\t", "\\t")}'`;
  return quoted.length <= 80 ? quoted : `${quoted.slice(0, 77)}...`;
}

const lettersOf = (rules) => ALPHABET.slice(0, Math.max(8, rules.columns));
const resultOf = (rules) => (rules.drops ? CLOSING_RESULT : CLOSING_RESULT_OR_DISCS);
const lessResult = (rules, text) => text.replace(resultOf(rules), "");

/** Less the marks of praise or blame and the closing result. A closing full stop makes no move number of a column. */
function plain(rules, typed) {
  const text = lessResult(rules, typed.replace(PRAISE, "").trim());
  const bare = text.replace(/(?<![\s,;"'\]])[\s,;"'\]]+$/, "");
  return rules.drops && /[.…]$/.test(bare) && !ENDS_IN_DUE_NUMBER.test(bare) ? bare.replace(/(?<![.…])[.…]+$/, "") : text;
}

const numbersIn = (text) => [...text.matchAll(STARTS_BARE.test(text) ? NUMBER_OR_BARE : NUMBER)];

/** The first move number in the text, and whether dots follow it. */
export function firstNumber(rules, typed) {
  const [mark] = numbersIn(plain(rules, typed));
  return mark && { number: Number(mark[1]), isSecondHalf: Boolean(mark[2]) };
}

/** As in 4453, 4 4 5 3 or 44 53 2. A short last group needs two full ones before it, or it may be a score. */
function areEvenGroups(groups) {
  const full = groups.slice(0, -1).map((group) => group.length);
  const last = groups.at(-1).length;
  return full.every((size) => size === last) || (full.length >= 2 && new Set(full).size === 1 && last < full[0]);
}

/** One separator throughout, or two in turn, as in 4-4 5-3. A line may break anywhere. */
function areEvenGaps(gaps) {
  const bare = gaps.map((gap) => gap.replaceAll(" ", "").replace(new RegExp(DASH, "g"), "-"));
  const kinds = [0, 1].map((start) => bare.filter((gap, at) => at % 2 === start && !gap.includes("\n")));
  return new Set(kinds.flat()).size <= 1 || (gaps.length >= 3 && kinds.every((kind) => new Set(kind).size <= 1));
}

/** Past nine columns, digits may run together only where no two of them could be one column. */
function wideWords(rules, text, groups) {
  if (groups.length !== 1 || !/^[0-9]{2,}$/.test(groups[0]) || rules.names.includes(groups[0])) return groups;
  if ([...groups[0].matchAll(/(?=(1[0-9]))/g)].some((pair) => Number(pair[1]) <= rules.columns)) {
    throw new Error(`cannot tell the columns in ${quote(text.trim())}: with more than 9, write them as 4 12 5`);
  }
  return [...groups[0]];
}

/** A list of columns must be regular, because any other number beside it would join it. */
function columnWords(rules, text) {
  const parts = text.split(GROUP);
  const groups = parts.filter((_, at) => at % 2);
  const gaps = parts.slice(2, -1).filter((_, at) => at % 2 === 0);
  const joined = groups.join("");
  const letters = lettersOf(rules);
  const isLettered = new RegExp(`^(?:[${letters}]+|(?:[${letters}](?:1[0-9]|[1-9]))+)$`, "i").test(joined);
  if (isLettered && !/pass/i.test(joined) && groups.every((group) => /^[a-z]/i.test(group))) return joined.match(/[a-z][0-9]*/gi);
  if (rules.columns > 9) return wideWords(rules, text, groups);
  const words = groups.flatMap((group) => group.match(/\p{L}+[0-9]*|./gu));
  const couldBeMoves = words.length && words.every((word) => word.length === 1 && `0123456789${letters}`.includes(word.toLowerCase()));
  if (couldBeMoves && (SIGNED.test(text) || !areEvenGroups(groups) || !areEvenGaps(gaps))) {
    throw new Error(`cannot tell the moves from other numbers in ${quote(text.trim())}: write the moves alone, as 4453 or 4 4 5 3`);
  }
  return words;
}

const wordsIn = (rules, text) => (rules.drops ? columnWords(rules, text) : (text.match(SQUARE) ?? []));

/** Whether the first digits of short lines rise from 1, as move numbers without their dots would. */
export function hasBareNumbers(rules, lines) {
  const rows = lines.map((line) => line.trim().split(/\s+/));
  const isShort = (row) => row.length >= 2 && row.length <= 6 && /^[0-9]{1,8}$/.test(row.join(""));
  if (!rules.drops || rows.length < 2 || !rows.every(isShort)) return false;
  const firsts = rows.map((row) => Number(row[0]));
  if (rows.some((row) => row.length > 3)) return firsts.every((first, at) => first === at + 1); // in two columns
  return firsts.every((first, at) => (at ? first > firsts[at - 1] : first === 1));
}

/** Whether the numbers go 1, 3, 5. It takes three to tell that from a line that is left out. */
const countsMoves = (turns) =>
  turns.length >= 3 && turns[0].words.length > 1 && [0, 1].every((at) => turns[at + 1].number === turns[at].number + turns[at].words.length);

/** Empty if every turn has one move, or every turn has two. The last may be cut short. */
function unevenness([first, ...others]) {
  const size = first.words.length;
  if (others.length && size > 2) return `number ${first.number} has ${size}`;
  const odd = others.find((turn) => turn.words.length > size || (turn.words.length < size && turn !== others.at(-1)));
  return odd ? `number ${first.number} has ${size} and number ${odd.number} has ${odd.words.length}` : "";
}

/** In columns, the result follows the last move, and not the last line. A form may end in unused numbers. */
function turnsOf(rules, parts) {
  const turns = [];
  for (const part of parts) {
    if (turns.at(-1)?.number !== part.number) turns.push({ number: part.number, words: [] });
    turns.at(-1).words.push(...wordsIn(rules, part === parts.at(-1) ? lessResult(rules, part.text) : part.text));
  }
  while (turns.length > 1 && !turns.at(-1).words.length && !rules.drops) turns.pop();
  return turns;
}

function numbered(rules, typed, text, marks) {
  const refusal = (fault) => new Error(`the move numbers in ${quote(typed)} ${fault}`);
  const before = text.slice(0, marks[0].index);
  if (wordsIn(rules, before).length) throw refusal(`do not start the list: ${quote(before.trim())} comes before number ${marks[0][1]}`);
  const order = (one, other) => one.number - other.number || one.isSecondHalf - other.isSecondHalf;
  const partAt = (mark, at) => ({ number: Number(mark[1]), isSecondHalf: Boolean(mark[2]), text: text.slice(mark.index + mark[0].length, marks[at + 1]?.index) });
  const parts = marks.map(partAt).sort(order);
  const twice = parts.find((part, at) => at && !order(part, parts[at - 1]));
  if (twice) throw refusal(`have number ${twice.number} twice`);
  if (parts[0].number !== 1) throw refusal(`start at ${parts[0].number}, not at 1`);
  const turns = turnsOf(rules, parts);
  const isByMoves = countsMoves(turns);
  const gap = turns.slice(0, -1).findIndex(({ number, words }, at) => turns[at + 1].number !== number + (isByMoves ? words.length : 1));
  if (gap >= 0) throw refusal(`go from ${turns[gap].number} to ${turns[gap + 1].number}`);
  const empty = turns.find(({ words }) => !words.length);
  if (empty) throw refusal(`have no move after number ${empty.number}`);
  const fault = isByMoves && !rules.drops ? "" : unevenness(turns);
  return { turns, unevenness: fault ? refusal(`must each have one move, or each have two, but ${fault}`) : null };
}

/** A column's letter may have its row after it, counted from the bottom. */
const isLetterAndRow = (rules, word) => rules.drops && new RegExp(`^[${lettersOf(rules)}](?:1[0-9]|[1-9])$`, "i").test(word);

function actionOf(rules, word) {
  const name = (isLetterAndRow(rules, word) ? word[0] : word).toLowerCase();
  if (PASS.test(name)) return rules.pass;
  return rules.drops && /^[a-z]$/.test(name) && ALPHABET.indexOf(name) < rules.columns ? ALPHABET.indexOf(name) : rules.names.indexOf(name);
}

function checkRows(rules, turns) {
  const heights = new Map();
  for (const { number, words } of turns) {
    words.forEach((word, index) => {
      const action = actionOf(rules, word);
      const height = (heights.get(action) ?? 0) + 1;
      heights.set(action, height);
      if (action >= 0 && isLetterAndRow(rules, word) && Number(word.slice(1)) !== height) {
        throw new Error(`move ${number ?? index + 1}: a disc in column ${word[0]} lands on ${word[0]}${height}, not on ${word}`);
      }
    });
  }
}

/** The list's turns. If they differ in length, `unevenness` is the error, unless a forced pass accounts for that. */
export function read(rules, given) {
  if (given.length > MAX_TEXT) {
    throw new Error(`a move list may have at most ${MAX_TEXT.toLocaleString("en")} characters, and this has ${given.length.toLocaleString("en")}`);
  }
  const typed = given.replaceAll("\ufeff", "").trim();
  if (hasBareNumbers(rules, typed.split(/[\r\n]/).filter((line) => line.trim()))) {
    throw new Error(`cannot tell moves from move numbers in ${quote(typed)}: write the numbers as 1. 2. 3.`);
  }
  const text = plain(rules, typed);
  const marks = numbersIn(text);
  const list = marks.length ? numbered(rules, typed, text, marks) : { turns: [{ number: null, words: wordsIn(rules, text) }] };
  if (!list.turns[0].words.length && /[^ [\]"']/.test(typed)) throw new Error(`${quote(typed)} holds no move`);
  if (rules.drops && list.unevenness) throw list.unevenness;
  if (rules.drops) checkRows(rules, list.turns);
  return list;
}

/** The first player's lead by the result after a list's last move, or null if it states none. */
export function statedLead(rules, typed) {
  const marks = numbersIn(plain(rules, typed));
  const last = marks.reduce((latest, mark) => (Number(mark[1]) >= Number(latest[1]) ? mark : latest), marks[0]);
  const text = typed.replace(PRAISE, "").trim();
  const found = text.match(resultOf(rules)) ?? text.slice(0, marks[marks.indexOf(last) + 1]?.index).match(resultOf(rules));
  const points = found?.[1].replace(/\s/g, "").replace(new RegExp(`[${DASHES}:]`), "-") ?? "";
  if (/^1-1$|[/½]/.test(points)) return 0;
  return /^(?:[12]-0|0-[12])$/.test(points) ? Math.sign(points[0] - points[2]) : null;
}

const mustPass = (rules, position) => rules.pass >= 0 && rules.legal(position)[0] === rules.pass;

/** Adds the move to the positions, after a forced pass that was left out, and gives the seat that made it. */
function playWord(rules, positions, word, number) {
  const action = actionOf(rules, word);
  if (action < 0) {
    const named = rules.names.filter((name) => name !== "pass");
    throw new Error(`move ${number}: ${quote(word)} is not a move of this game: the moves run from ${named[0]} to ${named.at(-1)}`);
  }
  if (action !== rules.pass && mustPass(rules, positions.at(-1))) positions.push(rules.play(positions.at(-1), rules.pass));
  const position = positions.at(-1);
  const legal = rules.legal(position);
  if (!legal.includes(action)) {
    const names = legal.slice(0, MOST_LISTED).map((one) => rules.names[one]);
    const reason = position.over ? "the game is over" : `the legal moves are ${names.join(" ")}${legal.length > MOST_LISTED ? " ..." : ""}`;
    throw new Error(`move ${number}: ${word} is illegal: ${reason}`);
  }
  positions.push(rules.play(position, action));
  return position.toMove;
}

/** Every position of the game. Each uneven turn must be the first player's and then the second's, or each one player's. */
export function parse(rules, text) {
  const { turns, unevenness } = read(rules, text);
  const positions = [rules.start];
  let areRounds = true;
  let areSingleTurns = true;
  for (const turn of turns) {
    const movers = turn.words.map((word, index) => playWord(rules, positions, word, turn.number ?? index + 1));
    if (!unevenness) continue;
    const position = positions.at(-1);
    const mayEnd = turn === turns.at(-1) || position.over || mustPass(rules, position);
    areRounds &&= movers.every((mover, at) => !at || mover >= movers[at - 1]) && (mayEnd || position.toMove === 0);
    areSingleTurns &&= new Set(movers).size === 1 && (mayEnd || position.toMove !== movers[0]);
    if (!areRounds && !areSingleTurns) throw unevenness;
  }
  return positions;
}
