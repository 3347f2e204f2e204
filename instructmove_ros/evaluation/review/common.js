// What the list and the audit share. Whatever a folder holds goes into the page as text.

export const byId = (id) => document.getElementById(id);
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const spaced = (name) => name.replaceAll("_", " ");

export function make(tag, className = "", ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

export function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

/** Resolves to the answer's bytes, or throws an error whose message is for the reader. */
async function send(path, query = {}, options = {}) {
  let response, body;
  try {
    response = await fetch(`${path}?${new URLSearchParams(query)}`, options);
    body = await response.arrayBuffer();
  } catch {
    throw new Error("the page has lost its server; run instructmove review on the folder");
  }
  if (!response.ok) throw new Error(new TextDecoder().decode(body));
  return body;
}

// One at a time, across all tabs. A browser opens only six connections to a server, and STOP must
// never wait for one.
export const request = (...parts) => navigator.locks.request("review", () => send(...parts));

export const parsed = (bytes) => JSON.parse(new TextDecoder().decode(bytes));
export const get = async (path, query) => parsed(await request(path, query));
export const post = async (path, query, body) =>
  parsed(await request(path, query, { method: "POST", body }));

export function say(text, kind = "") {
  Object.assign(byId("message"), { textContent: text, className: kind });
}

/** Calls the action that a key has, unless the key is typed into a field or presses a button. */
export function bindKeys(actions) {
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    const action = actions[key.length === 1 ? key.toLowerCase() : key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.matches("input[type=text], input[type=search], select")) return;
    if ([" ", "Enter"].includes(key) && target.matches("button, a")) return;
    event.preventDefault();
    if (!event.repeat || key.startsWith("Arrow") || ",.".includes(key)) action();
  });
  // A button that the mouse has pressed must not take the next Space.
  addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
}

/** Beside a rig, this page has the focus that the operator page's Escape needs. */
export async function offerStop() {
  const launch = parsed(await send("launch"));
  if (!launch.beside_rig) return launch;
  const stop = async () => {
    try {
      const answer = parsed(await send("../actions/stop", {}, { method: "POST" }));
      if (!answer.success) throw new Error(answer.message);
      say("Stopped. Resume on the operator page.");
    } catch (error) {
      say(`The robot was not stopped: ${error.message}.`, "bad");
    }
  };
  byId("rig").hidden = false;
  byId("stop").onclick = stop;
  addEventListener("keydown", (event) => event.key === "Escape" && !event.repeat && stop(), true);
  return launch;
}
