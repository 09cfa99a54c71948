// Games that a person pastes or opens, and copying one out.

import * as api from "./api.js";
import { byId, offer } from "./dom.js";

const MAX_FILE = 1_500_000; // bytes

const inBase64 = async (file) => btoa(Array.from(new Uint8Array(await file.arrayBuffer()), (byte) => String.fromCharCode(byte)).join(""));

/** The list names a game only while the table holds that game. */
export function drawStored(table) {
  const { stored, game } = table;
  const games = stored?.game === game.name && (stored.games.length > 1 || stored.games[0].hasNames) ? stored.games : [];
  const isOpen = games[stored?.index]?.moves === table.text(table.end);
  const entries = isOpen || games.length > 1 ? games.map(({ title }, index) => [index, title]) : [];
  offer(byId("stored"), entries.length && !isOpen ? [["", `Choose one of the ${games.length} games`], ...entries] : entries, isOpen ? stored.index : "");
}

export function wireLoading(table) {
  const say = (pasteMessage) => table.show({ pasteMessage });
  const open = (stored, index) => table.open({ game: table.game, moves: stored.games[index].moves, paused: true, studying: true, stored: { ...stored, index } });

  async function load(source) {
    const [game, deeds] = [table.game.name, table.deeds];
    try {
      const { games, more, notes } = await api.read(game, source);
      if (deeds !== table.deeds) return say("That was not opened, since the game has moved on: load it again.");
      await open({ game, games, notes: notes.join("\n") }, 0);
      const count = more ? `Only the first ${games.length} games are listed.` : games.length > 1 && `This is the first of ${games.length} games.`;
      say([...notes, count].filter(Boolean).join("\n"));
    } catch (error) {
      say(error.message);
    }
  }

  async function copy(text, what) {
    try {
      await navigator.clipboard.writeText(text);
      say(`Copied the ${what}.`);
    } catch {
      byId("pasted").value = text;
      byId("pasted").select();
      say(`The ${what} is in the box above, ready to copy.`);
    }
  }

  byId("stored").onchange = ({ target }) => open(table.stored, Number(target.value)).catch((error) => say(error.message));
  byId("copy-moves").onclick = () => copy(table.text(table.end), "move list");
  byId("copy-link").onclick = () => copy(location.href, "link");
  byId("paste").onsubmit = (event) => {
    event.preventDefault();
    if (byId("pasted").value.trim()) load({ text: byId("pasted").value });
  };
  byId("pasted").onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    byId("paste").requestSubmit();
  };
  byId("open").onclick = () => byId("file").click();
  byId("file").onchange = async ({ target }) => {
    const [file] = target.files;
    if (file?.size > MAX_FILE) say(`${file.name} is larger than 1.5 MB: use plyground review for it.`);
    else if (/\.wtb$/i.test(file?.name)) say("A WTHOR file is read by plyground review. Here, open its PGN export.");
    else if (file) await load({ file: await inBase64(file), name: file.name });
    target.value = "";
  };
}
