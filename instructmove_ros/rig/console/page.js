// The page's entry point: it receives the node's view, and has each part of the page show it.

import { checkAnswer, outdateAnswer } from "./answers.js";
import { isOver, showBanner } from "./banner.js";
import { checkCameras, showCameras } from "./cameras.js";
import { ReconnectingSocket } from "./client.js";
import { showControls } from "./controls.js";
import { byId, fitTexts, write } from "./dom.js";
import { showScene } from "./scene.js";
import { showSession } from "./session.js";
import { isMuted, soundChanges } from "./sounds.js";

const LOST_MS = 2500;
const CLOSING = "closing"; // The node's last message, in place of a view.

const socket = new ReconnectingSocket("view", receive, lose);
let view = { status: null, banner: {}, health: [], cameras: [], shortcuts: {}, drive_keys: [] };
let viewText = "";
let receivedAt = performance.now();
let lost = false;
let closedInOrder = false;
let states = "";

function render() {
  const [before, arms] = [states, showBanner(view, lost, closedInOrder)];
  states = `${arms} ${view.status?.state}`;
  if (states !== before) outdateAnswer(arms);
  document.body.classList.toggle("lost", lost);
  document.body.classList.toggle("over", isOver(view.status));
  showSession(view, lost);
  showCameras(view, lost);
  showScene(view);
  showControls(view, lost);
  soundChanges(view.status, arms);
  check();
}

function receive(text) {
  if (text === CLOSING) {
    socket.want(false);
    lost = closedInOrder = true;
    return render();
  }
  receivedAt = performance.now();
  if (text === viewText && !lost) return;
  [view, viewText, lost] = [JSON.parse(text), text, false];
  render();
}

function lose() {
  if (lost) return;
  lost = true;
  render();
}

function check() {
  if (performance.now() - receivedAt > LOST_MS) lose();
  const unfocused = !lost && !document.hasFocus();
  byId("unfocused").hidden = !unfocused;
  document.body.classList.toggle("unfocused", unfocused);
  write(byId("stop-key"), lost ? "not connected" : unfocused ? "click only" : "escape");
  byId("muted").hidden = lost || !isMuted();
  checkAnswer();
  checkCameras();
  fitTexts();
}

for (const name of ["focus", "blur", "resize"]) addEventListener(name, check);
document.addEventListener("visibilitychange", check);
setInterval(check, 200);
socket.want(true);
