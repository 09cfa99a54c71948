// Which pasted lines make one move list, by the rules of games/formats/pasted.py, which docs/formats.md states.

import { firstNumber, hasBareNumbers, parse, quote, read, statedLead } from "./notation.js";

const REMEDY = "If each line is a game, put a line with the word moves above them";
const MAX_TITLE_LINES = 10;
const MOST_LOOSE = 3; // lines without a number that may follow one with a number: two moves and the result
const NO_DATA = /^\s*(?:[#%]|\/\/|```|\[(?!FEN)\w+ ".*"\]\s*$)|^[\s,;|"']*$|^(?=.*[-=_*~—─]{3})[-=_*~—─+:\s,;|"']*$/; // a comment, a PGN tag, a blank or a rule
const TRAILING_COMMENT = /(?<=[\s;])(?:[#%]|\/\/)[^{}]*$/;
const HEADER = /^[\s"']*moves[\s,;|"':]*$/i;
const LONE_NUMBER = /^\s*[0-9]{1,4}\.\s*$/;
const LOOKS_LIKE_DATA = /^[\s,;|"']*(?:\{|[a-z]?\d)|^[\s,;|"']*(?:[a-h][\s,;|"']*)+$|^[xo*.\s-]+$|(?<![\w.:-])(?:[1-8][ ,]?){3,}(?![\w.:-])|(?:[a-h][1-8][ ,-]?){2}|\[FEN/i;

const isTitle = (line) => /\p{L}{3}/u.test(line) && !LOOKS_LIKE_DATA.test(line);
const isFirst = (mark) => mark?.number === 1 && !mark.isSecondHalf;
const failed = (value) => value instanceof Error;

function attempt(step, ...given) {
  try {
    return step(...given);
  } catch (error) {
    return error;
  }
}

/** Each line's moves, or null if a line is no list on its own. */
function wordsOf(rules, lines) {
  const lists = lines.map((line) => attempt(read, rules, line));
  return lists.some(failed) ? null : lists.map(({ turns }) => turns[0].words);
}

/** Whether the first two lines are games, and the second's first move cannot follow the first. */
function secondStartsAnew(rules, [first, second]) {
  if (failed(first) || failed(second)) return false;
  return failed(attempt(parse, rules, [...first.slice(1), second[1]].map(({ action }) => rules.names[action]).join(" ")));
}

/** The positions of the one game that the lines make, or null if they hold several. */
function oneGame(rules, lines) {
  const text = lines.join("\n");
  const numbers = lines.map((line) => firstNumber(rules, line));
  if (numbers.filter(isFirst).length > 1) return null;
  if (lines.length <= 1 || numbers.some(Boolean) || hasBareNumbers(rules, lines)) return parse(rules, text);
  const alone = lines.map((line) => attempt(parse, rules, line));
  const couldBeGames = !alone.some(failed);
  const words = wordsOf(rules, lines);
  const whole = attempt(parse, rules, words ? words.flat().join(" ") : text);
  const isMoveByMove = words?.every((one) => one.length === 1);
  if (!failed(whole)) {
    if (!couldBeGames || whole.at(-1).over || isMoveByMove) return whole;
    throw new Error(`these ${lines.length} lines could be one game or ${lines.length} games. ${REMEDY}; if not, join them into one line`);
  }
  if (!isMoveByMove && secondStartsAnew(rules, alone)) return null;
  throw couldBeGames ? new Error(`${whole.message}. ${REMEDY}`) : whole;
}

/** The lines, with those of each numbered list as one. It runs from a number 1 to the next. */
function joinedLists(rules, lines) {
  const lists = [];
  let held = null;
  let loose = []; // the lines since its last number, which may or may not belong to it
  const withLoose = (count) => [held, ...loose.slice(0, count)].map(({ text }) => text).join(" ");
  const isCompletedBy = (count) => {
    const { turns } = attempt(read, rules, withLoose(count));
    return turns && turns.at(-1).words.length <= (turns.length > 1 ? Math.min(2, turns[0].words.length) : 2);
  };
  const release = () => {
    const taken = held ? loose.findLastIndex((_, at) => isCompletedBy(at + 1)) + 1 : 0;
    if (held) lists.push({ place: held.place, text: withLoose(taken) });
    lists.push(...loose.slice(taken));
    held = null;
    loose = [];
  };
  for (const line of lines) {
    const mark = firstNumber(rules, line.text);
    if (!((mark && !isTitle(line.text)) || (held && LONE_NUMBER.test(line.text)))) {
      loose.push(line);
      if (!held || loose.length > MOST_LOOSE) release();
    } else if (held && !isFirst(mark)) {
      held = { place: held.place, text: `${withLoose(loose.length)} ${line.text}` };
      loose = [];
    } else {
      release();
      held = line;
    }
  }
  release();
  return lists;
}

/** The `games`, each with its `place`, its `positions` and any `lead` that it states, and a note on each line that is not read. */
export function parsePasted(rules, pasted) {
  const all = pasted.replaceAll("\ufeff", "").split(/\r\n|\r|\n/).map((line, at) => ({ place: `line ${at + 1}`, text: line.replace(TRAILING_COMMENT, "") }));
  const data = all.filter(({ text }) => !NO_DATA.test(text));
  const start = Math.max(0, data.slice(0, MAX_TITLE_LINES + 1).findIndex(({ text }) => !isTitle(text)));
  const titles = data.slice(0, start).filter(({ text }) => !HEADER.test(text));
  const notes = titles.map(({ place, text }) => `${place}: taken as a title: ${quote(text.trim())}`);
  const lines = data.slice(start);
  const texts = lines.length ? lines.map(({ text }) => text) : [pasted];
  const whole = titles.length === start && oneGame(rules, texts);
  if (whole) return { games: [{ place: "game 1", positions: whole, lead: statedLead(rules, texts.join("\n")) }], notes };
  const lists = joinedLists(rules, lines).map(({ place, text }) => ({ place, positions: attempt(parse, rules, text), lead: statedLead(rules, text) }));
  const bad = lists.filter(({ positions }) => failed(positions));
  if (bad.length === lists.length) throw new Error(`${bad[0].place}: ${bad[0].positions.message}`);
  notes.push(...bad.map(({ place, positions }) => `${place}: passed over: ${positions.message}`));
  return { games: lists.filter(({ positions }) => !failed(positions)), notes };
}
