// Turns the operator's clicks, keys, pedal and gamepad into actions.

import { clearAnswer, showAlarm, showRefusal } from "./answers.js";
import { URGENT, pedalAction, showButtons } from "./buttons.js";
import { call } from "./client.js";
import { byId, writeOrHide } from "./dom.js";
import { HeldKeys } from "./driving.js";
import { Gamepad } from "./gamepad.js";
import { Keyboard } from "./keys.js";
import { OverrideForm } from "./override.js";
import { isUnderWay } from "./session.js";

const STEERABLE = ["following", "holding", "imminent"]; // Of the banner's states.
const MAX_UNANSWERED = 2; // So that STOP finds one of the few connections that a browser allows.

const held = new HeldKeys((reason) => {
  letGo();
  showRefusal(reason);
});
const keyboard = new Keyboard(press, held);
const gamepad = new Gamepad(press, held);
const overrideForm = new OverrideForm(act);
const unanswered = new Set();
let status = null;
let lost = false;

function letGo() {
  keyboard.release();
  gamepad.release();
}

async function stop() {
  const answer = call("stop");
  letGo();
  clearAnswer();
  const { success, message } = await answer;
  if (!success) showAlarm(`STOP FAILED: ${message}. Use the emergency stop.`);
}

/** An action's effect may show before its answer comes, so the next one need not wait for that. */
function mustWait(action) {
  if (unanswered.has(action)) return true;
  if (unanswered.size < MAX_UNANSWERED) return false;
  showRefusal("The rig has not answered yet. Press again in a moment.");
  return true;
}

/** Resolves to whether the action was taken. */
async function act(action, body) {
  if (lost || (!URGENT.includes(action) && mustWait(action))) return false;
  if (action === "go_on" && overrideForm.holdsBack()) return false;
  const focused = document.activeElement;
  unanswered.add(action);
  clearAnswer();
  const { success, message } = await call(action, body);
  unanswered.delete(action);
  if (!success) showRefusal(message || "The rig refused that.");
  // Or the pedal would press the same button again.
  else if (focused.matches("button:not(#stop)")) focused.blur();
  return success;
}

/** A collection decides for itself what its keys do. In a trial, two of them ask for a reason. */
function press(shortcut) {
  if (shortcut === "stop") return stop();
  if (shortcut === "cancel" || !(status?.deployed || status?.trials)) return act(shortcut);
  if (shortcut !== "next") return overrideForm.focus();
  const action = pedalAction(status);
  return action && act(action);
}

/** A pedal that types a character cannot be told from typing, and taking over comes first. */
function showInstructionField(pedalKeys) {
  const field = byId("words");
  const types = pedalKeys.some((key) => key === "space" || key.length === 1);
  const driving = status?.deployed?.control === "operator";
  byId("ask").hidden = !status?.deployed;
  field.disabled = driving; // The keys must reach the arms.
  if (driving) field.blur();
  field.readOnly = types && pedalAction(status) === "take_over";
  byId("run").disabled = lost || field.readOnly || !status?.actions.includes("run");
  const first = driving ? "Hand back" : field.readOnly && "Finish this run";
  writeOrHide("locked", first ? `${first} to type another` : "");
}

export function showControls(view, isLost) {
  const starts = isUnderWay(view.status) && !isUnderWay(status);
  [status, lost] = [view.status, isLost];
  // The operator's hands are elsewhere now, and a pedal must not press what was left in focus.
  if (starts) document.querySelector(":is(button, summary, a):focus:not(#stop)")?.blur();
  const driveKeys = status?.keys_help && !status.gamepad ? view.drive_keys : [];
  showButtons(view, driveKeys, lost);
  showInstructionField(view.shortcuts.next ?? []);
  overrideForm.show(status, lost);
  keyboard.anyKey = status?.actions.includes("cancel") ? "cancel" : null;
  keyboard.pedalIsUrgent = URGENT.includes(pedalAction(status));
  // Nobody should drive by a page that is out of date.
  const drives = !lost && Boolean(status?.keys_help);
  keyboard.configure(view.shortcuts, drives ? driveKeys : []);
  const padDrives = drives && status.gamepad && STEERABLE.includes(view.banner.state);
  gamepad.configure(Boolean(status?.gamepad), padDrives);
  held.connect(drives);
}

for (const button of document.querySelectorAll("nav button")) {
  const { action } = button.dataset;
  // A double click is one press, though its second half may land on the button that comes next.
  button.addEventListener("click", ({ detail }) => {
    if (detail < 2 || URGENT.includes(action)) act(action);
  });
}
// A click leaves the focus on no button but STOP, so that the pedal goes on working after it.
addEventListener("mousedown", (event) => {
  if (!event.target.closest?.("button:not(#stop), summary, a")) return;
  event.preventDefault();
  document.activeElement.blur();
});
byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  byId("words").blur();
  act("run", byId("words").value);
});
// A press counts at once, even if the pointer then slides off. Assistive tools send only a click.
byId("stop").addEventListener("pointerdown", stop);
byId("stop").addEventListener("click", (event) => event.detail === 0 && stop());
