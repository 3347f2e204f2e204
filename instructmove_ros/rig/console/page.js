// The page's entry point: it renders the node's view, and sends the operator's actions.

import { ReconnectingSocket, call } from "./client.js";
import { byId, list, write } from "./dom.js";
import { Keyboard } from "./keys.js";
import { showScene, showTrials } from "./trials.js";

const STALL_MS = 1500;
const LOST_MS = 2500;
const ANSWER_SHOWN_MS = 10000;
const LONG_INSTRUCTION = 80; // Characters; about two lines of the largest type.
const IN_CONTROL = { policy: "Policy in control", operator: "You are in control" };
// They end the policy's motion, or keep it from starting, so they wait for nothing.
const URGENT = ["finish", "take_over", "cancel", "end_trial"];
const PEDAL_IN_TRIALS = ["end_trial", "go_on", "release", "begin"];

const buttons = [...document.querySelectorAll("nav button")];
const keyboard = new Keyboard(press);
const cameras = new Map();
let view = { status: null, health: [], holding: null, cameras: [], shortcuts: {}, drive_keys: [] };
let viewText = "";
let receivedAt = performance.now();
let lost = false;
let busy = false;
let alarmed = false;
let answerTimer = null;

class Camera {
  #figure = byId("camera").content.firstElementChild.cloneNode(true);
  #socket;
  #drawn = null;

  constructor(name) {
    this.#figure.dataset.camera = name;
    this.#figure.querySelector("figcaption").textContent = name.replaceAll("_", " ");
    byId("cameras").append(this.#figure);
    this.#socket = new ReconnectingSocket(`cameras/${name}`, (jpeg) => this.#draw(jpeg));
  }

  check() {
    // A camera that nobody watches costs the rig nothing.
    this.#socket.want(!document.hidden);
    const age = performance.now() - (this.#drawn ?? -Infinity);
    this.#figure.classList.toggle("stalled", age > STALL_MS);
    if (this.#drawn !== null && age > STALL_MS) {
      write(this.#figure.querySelector("strong"), `Stalled for ${Math.floor(age / 1000)} s`);
    }
  }

  async #draw(jpeg) {
    const arrived = performance.now();
    const image = await createImageBitmap(jpeg);
    const canvas = this.#figure.querySelector("canvas");
    const { camera, size, crop } = view.overlay ?? {};
    const [left, top, width, height] =
      camera === this.#figure.dataset.camera
        ? crop.map((pixels) => (pixels * image.width) / size[0])
        : [0, 0, image.width, image.height];
    [canvas.width, canvas.height] = [width, height];
    canvas.getContext("2d").drawImage(image, -left, -top);
    image.close();
    this.#drawn = arrived;
    this.check();
  }
}

function formatTime(seconds) {
  const whole = Math.max(Math.floor(seconds), 0);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

function showStatus(status) {
  const { state = "", instruction = "", objects = [], problems = [], last = "" } = status ?? {};
  document.body.dataset.state = state;
  write(byId("state"), state || (viewText ? "No collection" : "Connecting"));
  const timed = ["running", "recording", "saving"].includes(state);
  write(byId("timer"), timed ? formatTime(status.seconds) : "");
  write(byId("hint"), status?.hint ?? "");
  write(byId("instruction"), instruction);
  byId("instruction").classList.toggle("long", instruction.length > LONG_INSTRUCTION);
  byId("table").hidden = !list("objects", objects).length || status.places.length > 0;
  write(byId("last"), last);
  byId("take").hidden = !list("problems", problems).length && !last;
  write(byId("keys-help"), status?.keys_help ?? "");
  byId("driving").hidden = !status?.keys_help;
  byId("counts").hidden = !status || Boolean(status.deployed || status.trials);
  if (!status) return;
  write(byId("kept"), status.wanted ? `${status.kept} of ${status.wanted}` : `${status.kept}`);
  write(byId("discarded"), `${status.discarded}`);
}

function showDeployment({ deployed, trials, actions }) {
  const { control = "none", warnings = [], commands = [] } = deployed ?? {};
  const error = (deployed ?? trials)?.error ?? "";
  document.body.dataset.control = control;
  document.body.classList.toggle("deployed", Boolean(deployed));
  for (const [id, text] of Object.entries({ control: IN_CONTROL[control] ?? "", error })) {
    write(byId(id), text);
    byId(id).hidden = !text;
  }
  write(byId("last-heading"), deployed ? "Last run" : trials ? "Last trial" : "Last take");
  byId("dry-run").hidden = !deployed?.dry_run;
  byId("preflight").hidden = !list("warnings", warnings).length;
  byId("unsent").hidden = !list("commands", commands).length;
  byId("ask").hidden = !deployed;
  byId("run").disabled = lost || !actions?.includes("run");
  // The keys must reach the arms, and not the field.
  if (control === "operator") byId("words").blur();
  byId("words").disabled = control === "operator";
}

/** A trial's button is there in the states that it lists, and in a collection when it can act. */
function isOffered({ action, deployment, states }, status) {
  if (status?.trials) return states?.split(" ").includes(status.state);
  if (!status?.deployed && status?.actions.includes(action)) return true;
  return status?.deployed?.offered.includes(action) ?? (deployment ?? states) === undefined;
}

function showControls({ status, shortcuts, drive_keys }) {
  const driveKeys = status?.keys_help ? drive_keys : [];
  keyboard.anyKey = status?.actions.includes("cancel") ? "cancel" : null;
  for (const button of buttons) {
    const { action, shortcut, rig } = button.dataset;
    // The arms stay still while the operator is asked to reach in.
    const barred = action !== "resume" && status?.hands;
    button.hidden = rig === undefined && !isOffered(button.dataset, status);
    button.disabled = lost || (rig === undefined ? !status?.actions.includes(action) : barred);
    const keys = (shortcuts[shortcut] ?? []).filter((key) => !driveKeys.includes(key));
    if (shortcut) write(button.querySelector("kbd"), keyboard.anyKey ? "" : keys.join(" or "));
  }
  // Nobody should drive by a page that is out of date.
  keyboard.configure(shortcuts, lost ? [] : driveKeys);
}

function render() {
  showStatus(view.status);
  showDeployment(view.status ?? {});
  showTrials(view.status, lost);
  showControls(view);
  list("health", view.health.map(({ name, summary }) => `${name}: ${summary}`)).forEach(
    (item, index) => (item.dataset.level = view.health[index].level),
  );
  document.body.classList.toggle("holding", Boolean(view.holding));
  byId("holding").hidden = !view.holding || lost;
  write(byId("holding"), `The arms are holding. ${view.holding ?? ""}`);
  document.body.classList.toggle("lost", lost);
  byId("lost").hidden = !lost;
  write(
    byId("lost"),
    view.status?.state === "finished"
      ? "The work is done, and this page is no longer connected."
      : "Connection lost. This page is out of date, and STOP may not reach the arms.",
  );
  for (const name of view.cameras) if (!cameras.has(name)) cameras.set(name, new Camera(name));
  showScene(view.status, view.overlay);
}

function receive(text) {
  receivedAt = performance.now();
  if (text === viewText && !lost) return;
  [view, viewText, lost] = [JSON.parse(text), text, false];
  render();
}

function check() {
  if (!lost && performance.now() - receivedAt > LOST_MS) {
    lost = true;
    render();
  }
  byId("unfocused").hidden = lost || document.hasFocus();
  for (const camera of cameras.values()) camera.check();
}

/** An alarm stays until the operator acts again, whatever else is answered meanwhile. */
function showMessage(text, kind = "") {
  if (alarmed) return;
  alarmed = kind === "alarm";
  Object.assign(byId("answer"), { textContent: text, className: kind });
  clearTimeout(answerTimer);
  if (text) answerTimer = setTimeout(() => showMessage(""), ANSWER_SHOWN_MS);
}

async function stop() {
  const answer = call("stop");
  keyboard.release();
  alarmed = false;
  showMessage("Stopping\u2026");
  const { success, message } = await answer;
  alarmed = false;
  if (success) showMessage(message ? `Stopped: ${message}` : "Stopped");
  else showMessage(`STOP FAILED: ${message}. Use the emergency stop.`, "alarm");
}

/** In a deployment, keys act only during a run: at other times they may be meant for the field. */
function press(shortcut) {
  const { deployed, trials, state } = view.status ?? {};
  if (trials && shortcut in view.shortcuts) return pressInTrials(shortcut);
  if (!deployed || shortcut === "stop") return act(shortcut);
  if (shortcut !== "next" || state !== "running" || !deployed.offered.includes("take_over")) return;
  act(deployed.control === "operator" ? "hand_back" : "take_over");
}

/** The pedal never starts a scene that is wrong. The keys for redo and discard ask for a reason. */
function pressInTrials(shortcut) {
  if (shortcut !== "next") return byId("reason").focus();
  const action = PEDAL_IN_TRIALS.find((name) => view.status.actions.includes(name));
  if (action) act(action);
}

async function act(action, body) {
  if (action === "stop") return stop();
  // One at a time, so that they never take up the few connections that a browser allows.
  if ((busy && !URGENT.includes(action)) || lost) return;
  const name = action[0].toUpperCase() + action.slice(1).replace(/[_/]/, " ");
  [busy, alarmed] = [true, false];
  showMessage(`${name}\u2026`);
  const { success, message } = await call(action, body);
  busy = false;
  if (success) showMessage(message ? `${name}: ${message}` : "");
  else showMessage(`${name} failed: ${message}`, "refused");
}

for (const button of buttons) button.addEventListener("click", () => act(button.dataset.action));
byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  byId("words").blur(); // So that the pedal works during the run.
  act("run", byId("words").value);
});
for (const button of byId("review").querySelectorAll("button")) {
  button.addEventListener("click", () => {
    byId("reason").blur(); // Some browsers leave the focus there, and the pedal would type.
    act(`override/${button.dataset.outcome}`, byId("reason").value);
  });
}
// A press counts at once, even if the pointer then slides off. Assistive tools send only a click.
byId("stop").addEventListener("pointerdown", stop);
byId("stop").addEventListener("click", (event) => event.detail === 0 && stop());
document.addEventListener("visibilitychange", check);
setInterval(check, 200);
new ReconnectingSocket("view", receive).want(true);
