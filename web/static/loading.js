// Games that a person pastes or opens, and copying one out.

import * as api from "./api.js";
import { byId, html } from "./dom.js";

const MAX_FILE = 1_500_000; // bytes

export function wireLoading(table) {
  const say = (pasteMessage) => table.show({ pasteMessage });
  const list = byId("stored");

  async function load(text, name) {
    const { game } = table;
    try {
      const { games, more } = await api.read(game.name, text, name);
      const open = (index) => table.open({ game, moves: games[index].moves, paused: true });
      await open(0);
      list.replaceChildren(...games.map(({ title }) => html("option", {}, title)));
      list.dataset.game = games.length > 1 ? game.name : "";
      list.onchange = () => open(list.selectedIndex).catch((error) => say(error.message));
      say(more ? `Only the first ${games.length} games are listed.` : "");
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

  byId("copy-moves").onclick = () => copy(table.text(table.end), "move list");
  byId("copy-link").onclick = () => copy(location.href, "link");
  byId("paste").onsubmit = (event) => {
    event.preventDefault();
    if (byId("pasted").value.trim()) load(byId("pasted").value);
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
    else if (file) await load(await file.text(), file.name);
    target.value = "";
  };
}
