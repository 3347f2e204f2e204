// The audit. This page asks for nothing but the next trial's words and pictures.

import { bindKeys, byId, capitalized, offerStop, post, say } from "./common.js";
import { Player } from "./player.js";

const player = new Player();
const choices = [...document.querySelectorAll("[data-verdict]")];
let alias = null;
let verdict = null;

function choose(chosen) {
  verdict = alias && chosen;
  for (const button of choices) button.ariaPressed = button.dataset.verdict === verdict;
  byId("confirm").disabled = !verdict;
}

function show(next) {
  ({ alias = null } = next);
  choose(null);
  byId("progress").textContent = `${next.audited} of ${next.population} audited`;
  byId("episode").hidden = !alias;
  byId("empty").hidden = Boolean(alias);
  byId("empty").textContent = next.population
    ? "Every one has your verdict. The judge's agreement is in the report."
    : "Nothing here has both a recording and a judge's verdict.";
  byId("instruction").textContent = next.instruction ?? "";
  if (!next.cameras) return player.close("The recording is missing or damaged");
  player.open({ path: `audit/${alias}/frames`, cameras: next.cameras, length: next.limit });
}

async function advance(path) {
  try {
    show(await post(path));
    return true;
  } catch (error) {
    say(`${capitalized(error.message)}.`, "bad");
    return false;
  }
}

async function confirm() {
  if (!verdict) return;
  const path = `audit/${alias}/${verdict}`;
  alias = null;
  choose(null);
  say("");
  if (!(await advance(path))) await advance("audit/next");
}

for (const button of choices) button.onclick = () => choose(button.dataset.verdict);
byId("confirm").onclick = confirm;
bindKeys({
  ...player.keys,
  s: () => choose("success"),
  f: () => choose("failure"),
  c: () => choose("unknown"),
  Enter: confirm,
});

byId("back").hidden = (await offerStop()).audit_only;
if (!(await advance("audit/next"))) byId("empty").hidden = true;
