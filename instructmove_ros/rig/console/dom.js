// DOM helpers. Whatever the rig sends goes into the page as text, never as markup.

const SCALES = [1, 0.9, 0.8, 0.7, 0.6, 0.5];
const fitted = new WeakMap();

export const byId = (id) => document.getElementById(id);

/** A first word that is a name, such as `my_policy`, stays as it is. */
export const capitalised = (text) =>
  text.replace(/^[a-z](?=[a-z']*([:;,.]?( |$)))/, (letter) => letter.toUpperCase());

export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Writes a text, and hides `box` while there is none. */
export function writeOrHide(id, text, box = byId(id)) {
  write(byId(id), text);
  box.hidden = !text;
}

/** Each row is a text, or a text, a value to stand beside it, and a class. */
export function list(id, rows) {
  const items = rows.map((row) => {
    const [textContent, value, className = ""] = [row].flat();
    const item = Object.assign(document.createElement("li"), { textContent, className });
    if (value) item.append(Object.assign(document.createElement("span"), { textContent: value }));
    return item;
  });
  byId(id).replaceChildren(...items);
}

/** Fills a list, and hides `box` while it is empty. */
export function listOrHide(id, rows, box = byId(id).parentElement) {
  list(id, rows);
  box.hidden = !rows.length;
}

/** Boxes keep their size, so that nothing jumps. A long text shrinks instead, and then scrolls. */
export function fitTexts() {
  for (const box of document.querySelectorAll(".fitted")) {
    const content = `${innerWidth} ${innerHeight} ${box.offsetHeight} ${box.innerText}`;
    if (fitted.get(box) === content) continue;
    fitted.set(box, content);
    for (const scale of SCALES) {
      box.style.setProperty("--fit", scale);
      if (box.scrollHeight <= box.clientHeight + 1) break;
    }
  }
}
