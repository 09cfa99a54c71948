// Requests to the server. A refusal becomes an Error with the server's message, and silence one with `isOutage`.
// An exported page has another file in this one's place, with the same exports.

const PATIENCE = 700; // ms before the page asks why an answer takes so long
const SILENCE = 4000; // ms after which a server that does not even say why is taken to be suspended
let reportDelay = () => {};
let pending = 0;
let isAsking = false;
let timer;

/** `listener` is told why an answer is slow: "compiling", "loading" or "silent". It gets "" once none is. */
export const onDelay = (listener) => (reportDelay = listener);

async function askWhy() {
  if (isAsking) return;
  isAsking = true;
  const silence = setTimeout(() => pending && reportDelay("silent"), SILENCE);
  const why = await fetch("api/delay").then((response) => response.json()).catch(() => "");
  clearTimeout(silence);
  isAsking = false;
  reportDelay(pending > 0 && typeof why === "string" ? why : "");
}

async function watched(answer) {
  if (pending++ === 0) timer = setInterval(askWhy, PATIENCE);
  try {
    return await answer;
  } finally {
    if (--pending === 0) {
      clearInterval(timer);
      reportDelay("");
    }
  }
}

const outage = (what) => Object.assign(new Error(`${what}. Is plyground serve still running?`), { isOutage: true });

async function call(path, body, signal) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await watched(fetch(`api/${path}`, { ...post, signal })).catch(() => {
    throw outage("The server does not answer");
  });
  const answer = await response.json().catch(() => {
    throw outage(`The server's answer cannot be read (status ${response.status})`);
  });
  signal?.throwIfAborted();
  if (response.ok) return answer;
  const refusal = new Error(answer?.error ?? `The server refused, with status ${response.status}.`);
  throw Object.assign(refusal, { isOutage: [429, 503].includes(response.status) }); // Those two pass too.
}

export const setup = (game) => call(`setup?${new URLSearchParams({ game: game ?? "" })}`);

export const line = (game, moves, since, signal) => call("line", { game, moves, since }, signal);

/** `source` holds a pasted `text`, or a `file` in base 64 with its `name`. */
export const read = (game, source) => call("read", { game, ...source });

export const version = (checkpoint, signal) => call("version", { checkpoint }, signal);

export const think = (game, moves, { spec, checkpoint }, hint, signal) =>
  call("think", { game, moves, player: spec, checkpoint, hint }, signal);
