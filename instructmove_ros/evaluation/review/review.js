// The review page: it keeps the list current, shows the chosen episode, and sends its edits.

import { bindKeys, byId, capitalized, get, make, offerStop, post, say } from "./common.js";
import { EpisodeList, keyOf } from "./list.js";
import { Player } from "./player.js";
import { Timeline } from "./timeline.js";

const POLL_MS = 2000;
const SETTLE_MS = 60; // So that a held arrow key opens no recording on its way.
const EDIT_KEYS = { d: "discard", r: "restore", e: "correct", s: "success", f: "failure", v: "void" };
const FORMS = {
  correct: ["What does this episode show?", "Save the instruction"],
  success: ["Why is it a success?", "Mark as success"],
  failure: ["Why is it a failure?", "Mark as failure"],
  void: ["A void cannot be undone, and the trial is run again. Why is it void?", "Void for good"],
};

const timeline = new Timeline((time) => player.seek(time));
const player = new Player((time) => timeline.showTime(time));
const list = new EpisodeList(choose);
let episode = null; // The details on show.
let editing = null; // The edit whose form is open, and the episode as it was then.
let version = "";
let wanted = linked();
let isSending = false;

const queryOf = ({ run, name }) => ({ run, name });
const isChosen = (row) => keyOf(row) === list.chosen;

/** The episode that the address names. */
function linked() {
  return new URLSearchParams(`name=${location.hash.slice(1)}`).get("name");
}

async function choose(row, hasRows) {
  episode = null;
  closeForm();
  player.close();
  timeline.close();
  say("");
  byId("episode").hidden = !row;
  byId("empty").hidden = Boolean(row);
  byId("empty").textContent = hasRows ? "Nothing matches." : "Nothing has been recorded here yet.";
  if (!row) return;
  history.replaceState(null, "", `#${encodeURIComponent(keyOf(row))}`);
  show({ ...row, edits: [], notes: [], why: "" });
  await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
  if (!isChosen(row) || !(await loadDetails(row))) return;
  if (episode.recorded) await openRecording(row, episode.stages);
  else player.close("There is no recording to play");
}

async function loadDetails(row) {
  const details = await get("episode", queryOf(row)).catch((error) => complain(error));
  if (!details || !isChosen(row)) return false;
  show((episode = details));
  return true;
}

async function openRecording(row, stages) {
  const query = queryOf(row);
  try {
    const { cameras, duration, objects } = await get("recording", query);
    if (!isChosen(row)) return;
    player.open({ path: "frames", query, cameras, length: duration, objects });
    timeline.open(query, duration, stages);
  } catch (error) {
    if (isChosen(row)) player.close(error.message);
  }
}

function show(shown) {
  byId("instruction").textContent = shown.instruction || "(no instruction)";
  byId("outcome").className = `badge ${shown.outcome}`;
  byId("outcome").textContent = capitalized(shown.outcome);
  const isOverridden = shown.tags.includes("overridden");
  byId("why").textContent = `${isOverridden ? "Overridden: " : ""}${shown.why}`;
  byId("about").textContent = [keyOf(shown), shown.policy].filter(Boolean).join(" · ");
  byId("notes").replaceChildren(...shown.notes.map((note) => make("li", "", note)));
  for (const button of document.querySelectorAll("[data-edit]")) {
    const { edit } = button.dataset;
    button.disabled = !shown.edits.includes(edit);
    // Discard and Restore keep their own places, so that a double click cannot do both.
    const isTake = shown.edits.includes("discard") || shown.edits.includes("restore");
    if (shown.revision) button.hidden = isTake ? edit === "void" : button.disabled;
  }
}

function begin(edit) {
  if (!episode?.edits.includes(edit)) return;
  if (!(edit in FORMS)) return send(edit, episode);
  editing = { edit, seen: episode };
  [byId("question").textContent, byId("save").textContent] = FORMS[edit];
  byId("text").value = edit === "correct" ? episode.instruction : "";
  byId("form").hidden = false;
  byId("edits").hidden = true;
  byId("text").focus();
}

function closeForm() {
  editing = null;
  if (byId("form").contains(document.activeElement)) document.activeElement.blur();
  byId("form").hidden = true;
  byId("edits").hidden = false;
}

async function send(edit, seen, text = "") {
  if (isSending) return;
  isSending = true;
  let outcome;
  try {
    const answer = await post(`edits/${edit}`, { ...queryOf(seen), seen: seen.revision }, text);
    outcome = () => say(answer.message, "good");
    if (editing?.seen === seen) closeForm();
  } catch (error) {
    outcome = () => complain(error);
  }
  await refresh();
  // After a refusal, the typed words stay, and now apply to what is on show.
  if (editing && episode) editing.seen = episode;
  isSending = false;
  outcome();
}

function complain(error) {
  say(`Not done: ${error.message}.`, "bad");
}

async function refresh() {
  let folder;
  try {
    folder = await get("episodes", { known: version });
  } catch (error) {
    version = "";
    return showBanners([`${capitalized(error.message)}.`]);
  }
  if (!folder.rows) return;
  version = folder.version;
  showFolder(folder);
  const before = episode;
  list.update(folder.rows);
  if (wanted && list.find(wanted)) wanted = "";
  if (before && isChosen(before)) await loadDetails(before);
}

function showFolder({ folder, trials, blind, auditable, agreement, errors }) {
  document.title = byId("title").textContent = trials ? "Review trials" : "Review takes";
  byId("folder").textContent = folder;
  byId("blind").hidden = !blind;
  byId("audit").hidden = !auditable;
  byId("agreement").textContent = agreement
    ? `The judge agrees with the audit on ${agreement.rate}: ${agreement.percent}`
    : "";
  showBanners(errors.map((error) => `${error}.`));
}

function showBanners(texts) {
  byId("banners").replaceChildren(...texts.map((text) => make("li", "", text)));
}

function toggleBoxes() {
  byId("boxes").ariaPressed = player.toggleBoxes();
}

for (const button of document.querySelectorAll("[data-edit]")) {
  button.onclick = () => begin(button.dataset.edit);
}
byId("boxes").onclick = toggleBoxes;
byId("cancel").onclick = closeForm;
byId("form").onsubmit = (event) => {
  event.preventDefault();
  if (editing) send(editing.edit, editing.seen, byId("text").value);
};
addEventListener("hashchange", () => list.find(linked()));
addEventListener("keydown", ({ key }) => key === "Escape" && closeForm());
bindKeys({
  ...player.keys,
  ...Object.fromEntries(Object.entries(EDIT_KEYS).map(([key, edit]) => [key, () => begin(edit)])),
  ArrowUp: () => list.move(-1),
  ArrowDown: () => list.move(1),
  "/": () => byId("search").focus(),
  t: toggleBoxes,
});

await offerStop();
for (;;) {
  if (!document.hidden && !isSending) await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
