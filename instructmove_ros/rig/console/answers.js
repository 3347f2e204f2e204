// What the rig has answered to this tab's last action. Only failures show, since the view has the
// rest, and has it in every tab.

import { byId, capitalised } from "./dom.js";

const SHOWN_MS = 15000; // As long as a second press of Park counts.
const OUTDATED_MS = 3000;

let shownUntil = Infinity;

const isAlarm = () => byId("answer").className === "alarm";

function show(text, className, lasts = Infinity) {
  shownUntil = performance.now() + lasts;
  Object.assign(byId("answer"), { textContent: capitalised(text), className });
}

export const clearAnswer = () => show("", "");

/** An alarm stays until the operator acts again, whatever else is answered meanwhile. */
export const showAlarm = (text) => show(text, "alarm");

export function showRefusal(text, lasts = SHOWN_MS) {
  if (!isAlarm()) show(text, "refused", lasts);
}

/** Called when the rig's state changes. It leaves just the time to read what was refused. */
export function outdateAnswer(arms) {
  if (isAlarm() && arms === "stopped") clearAnswer();
  if (shownUntil < Infinity) shownUntil = Math.min(shownUntil, performance.now() + OUTDATED_MS);
}

export function checkAnswer() {
  if (performance.now() > shownUntil) clearAnswer();
}
