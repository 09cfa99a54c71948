// Which players can work in a game and a position. None is ever replaced without a word.

import { canSolve, describe, filesOf, format, fresh, kindsOf, parse, rangeOf, usual } from "./players.js";

/** [the nearest player that works, why it is another]. A checkpoint that the server lacks has no stand-in. */
function nearest(player, role, game, setup, position) {
  const [choice, isSeat] = [parse(player), role !== "hinter"];
  const [kind, fallback] = [kindsOf(setup)[choice.kind], usual(isSeat ? "second" : role, game)];
  const isOffered = kind?.label && (setup.hasServer || (!choice.checkpoint && choice.limit in { none: 0, ...kind.limits }));
  if (!isOffered) return [fallback, `this page does not have ${choice.checkpoint ?? player.spec}`];
  if (choice.kind === "solver" && isSeat && !canSolve(game, position)) {
    return [format(fresh(game.hasNetwork ? "engine" : "mcts")), "the end of the game is out of the solver's reach"];
  }
  const changed = (changes, why) => {
    const [next, further] = nearest(format({ ...choice, ...changes }), role, game, setup, position);
    return [next, further ?? why];
  };
  if (setup.checkpoints.some((file) => file.name === choice.checkpoint && file.game !== game.name)) {
    return changed({ checkpoint: undefined }, `${choice.checkpoint} is for another game`);
  }
  if (kind.usesNetwork && !choice.checkpoint && !game.hasNetwork) return [fallback, `${game.title} has no built-in network`];
  if (choice.evaluation && !game.evaluations.includes(choice.evaluation)) {
    return changed({ evaluation: undefined }, `${game.title} has no evaluation by ${choice.evaluation}`);
  }
  if (choice.limit === "turns" && !game.turns) return changed({ limit: "depth" }, `a turn of ${game.title} is one move`);
  const { max } = rangeOf(choice, game, setup);
  return ["depth", "turns"].includes(choice.limit) && choice.amount > max ? changed({ amount: max }, "a deeper search would take too long") : [player];
}

/** A stand-in remembers the player that was `wanted`, who comes back as soon as it can work again. */
export function fitted(role, player, game, position, setup) {
  const wanted = player.wanted ?? player;
  const [next, why] = nearest(wanted, role, game, setup, position);
  const name = role === "hinter" ? "The source of hints" : game.seats[Number(role === "second")];
  const isMissing = next.checkpoint && !filesOf(game, setup).some((file) => file.name === next.checkpoint);
  const isSame = next.spec === player.spec && next.checkpoint === player.checkpoint;
  const change = isSame ? "" : `${name} is ${why ? "now" : "again"} ${describe(next)}${why ? `, as ${why}` : ""}.`;
  const note = isMissing ? `${name} is ${next.checkpoint}, which this server does not have: choose another player.` : change;
  return { player: why ? { ...next, wanted } : next, note };
}
