// Requests to the server. A refusal becomes an Error with the server's message.

async function call(path, body, signal) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, { ...post, signal }).catch(() => {
    throw new Error("The server does not answer. Is plyground serve still running?");
  });
  const answer = await response.json().catch(() => {
    throw new Error(`The server's answer cannot be read (status ${response.status}). Is plyground serve still running?`);
  });
  signal?.throwIfAborted();
  if (!response.ok) throw new Error(answer?.error ?? `The server refused, with status ${response.status}.`);
  return answer;
}

export const setup = (game) => call(`setup?${new URLSearchParams({ game: game ?? "" })}`);

export const line = (game, moves, since, signal) => call("line", { game, moves, since }, signal);

export const read = (game, text, name) => call("read", { game, text, name });

export const version = (checkpoint, signal) => call("version", { checkpoint }, signal);

export const think = (game, moves, { spec, checkpoint }, hint, signal) =>
  call("think", { game, moves, player: spec, checkpoint, hint }, signal);
