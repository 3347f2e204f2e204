// The list of episodes and its filters. Only the rows in view are in the page.

import { byId, capitalized, clock, make } from "./common.js";

const ROW_HEIGHT = 54; // As in review.css.
const FILTERS = {
  show: { all: "All outcomes", values: (row) => [row.outcome, ...row.tags] },
  task: { all: "All tasks", values: (row) => [row.task] },
  policy: { all: "All policies", values: (row) => [row.policy] },
  run: { all: "All folders", values: (row) => [row.run] },
};

export const keyOf = (row) => (row.run === "." ? row.name : `${row.run}/${row.name}`);

export class EpisodeList {
  chosen = null;
  #rows = [];
  #shown = [];
  #onChoose;

  constructor(onChoose) {
    this.#onChoose = onChoose;
    byId("list").onscroll = () => this.#draw();
    addEventListener("resize", () => this.#draw());
    byId("search").oninput = () => this.#filter();
    byId("search").onkeydown = ({ key, target }) => {
      if (["Enter", "ArrowDown"].includes(key)) target.blur();
    };
    for (const id of Object.keys(FILTERS)) byId(id).onchange = () => this.#filter();
  }

  /** The chosen row stays in the list even if an edit has taken it out of the filter. */
  update(rows) {
    this.#rows = rows;
    for (const id of Object.keys(FILTERS)) this.#offer(id);
    this.#filter(this.chosen);
  }

  /** Chooses a row by its key or its name. Returns whether there is one. */
  find(text) {
    const row = this.#rows.find((each) => [keyOf(each), each.name].includes(text));
    if (row && keyOf(row) !== this.chosen) {
      this.#shown = this.#matching(keyOf(row));
      this.#choose(row);
    }
    return Boolean(row);
  }

  move(by) {
    const row = this.#shown[this.#index() + by];
    if (row) this.#choose(row);
  }

  #index() {
    return this.#shown.findIndex((row) => keyOf(row) === this.chosen);
  }

  #offer(id) {
    const select = byId(id);
    const { value } = select;
    const counts = new Map(value ? [[value, 0]] : []);
    for (const each of this.#rows.flatMap(FILTERS[id].values)) {
      if (each) counts.set(each, (counts.get(each) ?? 0) + 1);
    }
    const label = (name) => (id === "show" ? capitalized(name) : name);
    const options = [...counts].sort().map(([name, n]) => new Option(`${label(name)} (${n})`, name));
    select.replaceChildren(new Option(FILTERS[id].all, ""), ...options);
    Object.assign(select, { value, hidden: id !== "show" && !value && counts.size < 2 });
  }

  #matching(kept) {
    const words = byId("search").value.toLowerCase().split(/\s+/);
    const set = Object.keys(FILTERS).filter((id) => byId(id).value);
    const matches = (row) => {
      const text = `${row.instruction} ${row.name}`.toLowerCase();
      const passes = (id) => FILTERS[id].values(row).includes(byId(id).value);
      return words.every((word) => text.includes(word)) && set.every(passes);
    };
    return this.#rows.filter((row) => keyOf(row) === kept || matches(row));
  }

  #filter(kept = null) {
    this.#shown = this.#matching(kept);
    for (const id of Object.keys(FILTERS)) byId(id).classList.toggle("set", byId(id).value !== "");
    if (this.#index() < 0) this.#choose(this.#shown[0] ?? null);
    else if (kept) this.#draw();
    else this.#reveal();
  }

  #choose(row) {
    const isNew = !row || keyOf(row) !== this.chosen;
    this.chosen = row && keyOf(row);
    this.#reveal();
    if (isNew) this.#onChoose(row, this.#rows.length > 0);
  }

  #reveal() {
    const list = byId("list");
    const top = this.#index() * ROW_HEIGHT;
    this.#draw();
    list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight));
    this.#draw();
  }

  #draw() {
    const { scrollTop, clientHeight } = byId("list");
    const [shown, all] = [this.#shown.length, this.#rows.length];
    const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - 5);
    const rows = this.#shown.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 10);
    const style = { height: `${shown * ROW_HEIGHT}px`, paddingTop: `${first * ROW_HEIGHT}px` };
    Object.assign(byId("rows").style, style);
    byId("rows").replaceChildren(...rows.map((row) => this.#item(row)));
    byId("count").textContent = shown === all ? `${all} in all` : `${shown} of ${all}`;
  }

  #item(row) {
    const policy = byId("policy").hidden ? null : row.policy;
    const about = [keyOf(row), row.duration && clock(row.duration), policy, ...row.tags];
    const item = make(
      "li",
      "",
      make("span", "words", row.instruction || "(no instruction)"),
      make("span", `badge ${row.outcome}`, capitalized(row.outcome)),
      make("small", "", about.filter((each) => each && each !== "kept").join(" · ")),
    );
    Object.assign(item, { role: "option", ariaSelected: keyOf(row) === this.chosen });
    item.onpointerdown = (event) => event.pointerType === "mouse" && this.#choose(row);
    item.onclick = () => this.#choose(row);
    return item;
  }
}
