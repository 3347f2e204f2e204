// DOM helpers. Whatever the rig sends goes into the page as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function list(id, texts) {
  const items = texts.map((textContent) =>
    Object.assign(document.createElement("li"), { textContent }),
  );
  byId(id).replaceChildren(...items);
  return items;
}
