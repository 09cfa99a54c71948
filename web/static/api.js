// Requests to the server. A refusal becomes an Error with the server's message.

async function call(path, body, signal) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, { ...post, signal }).catch(() => {
    throw new Error("The server does not answer. Is plyground serve still running?");
  });
  const answer = await response.json();
  signal?.throwIfAborted();
  if (!response.ok) throw new Error(answer.error ?? response.statusText);
  return answer;
}

export const setup = () => call("setup");

export const line = (game, moves, since, signal) => call("line", { game, moves, since }, signal);

export const think = (game, moves, { spec, checkpoint }, signal) =>
  call("think", { game, moves, player: spec, checkpoint }, signal);
