// Lanes for the stages, the tracker's warnings and who was in control, and each arm's joint traces.

import { byId, capitalized, clock, get, make, spaced } from "./common.js";

const SVG = "http://www.w3.org/2000/svg";
const STAGES = { reach_pick: "Reach", lift_pick: "Lift", reach_place: "Over", place: "Place" };
const STATES = { true: "met", false: "not met", null: "unknown" };

function svg(tag, attributes) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export class Timeline {
  #episode = null;
  #traces = [];
  #time = 0;

  constructor(seek) {
    const drag = (event) => {
      if (!event.buttons || !this.#episode) return;
      const { left, width } = byId("tracks").getBoundingClientRect();
      seek(((event.clientX - left) / width) * this.#episode.duration);
    };
    Object.assign(byId("tracks"), { onpointerdown: drag, onpointermove: drag });
  }

  /** Fills in from the left as the recording is read. `stages` are those of the stored verdict. */
  async open(query, duration, stages) {
    const episode = (this.#episode = { duration: Math.max(duration, 0.001), stages });
    let data = { done: false, reached: 0, stages: {}, warnings: [], control: [], traces: {} };
    this.#draw(data);
    while (!data.done) {
      let error = "";
      data = await get("timeline", query).catch((caught) => {
        error = caught.message;
        return { ...data, done: true };
      });
      if (episode !== this.#episode) return;
      this.#draw(data, error);
    }
  }

  close() {
    this.#episode = null;
    byId("lanes").replaceChildren();
  }

  showTime(time) {
    this.#time = time;
    if (!this.#episode) return;
    byId("cursor").style.left = this.#percent(time);
    for (const { samples, cells } of this.#traces) {
      const [, ...values] = samples.findLast((sample) => sample[0] <= time) ?? samples[0];
      const opening = `${Math.round(values.pop() * 1000)} mm`;
      [...values.map((angle) => angle.toFixed(2)), opening].forEach((text, index) => {
        if (cells[index].textContent !== text) cells[index].textContent = text;
      });
    }
  }

  #percent(time) {
    return `${Math.max(0, Math.min(100, (100 * time) / this.#episode.duration))}%`;
  }

  #draw(data, error = "") {
    const lanes = Object.entries(this.#episode.stages).map(([stage, met]) => {
      const label = STAGES[stage] ?? capitalized(spaced(stage));
      const mark = make("b", `mark ${STATES[met]}`, { true: "✓", false: "✗", null: "?" }[met]);
      mark.title = `${capitalized(STATES[met])}, in the stored verdict`;
      const style = (value) => [value === false ? "" : STATES[value], STATES[value]];
      return this.#lane([label, mark], data.stages[stage] ?? [], data.reached, style);
    });
    if (data.warnings.some(([, text]) => text)) {
      const style = (text) => [text && "warning", text];
      lanes.push(this.#lane(["Warnings"], data.warnings, data.reached, style));
    }
    if (data.control.length) {
      const style = (who) => [`control ${who === "operator" ? "warning" : ""}`, who];
      lanes.push(this.#lane(["Control"], data.control, data.reached, style));
    }
    this.#traces = [];
    for (const [arm, samples] of Object.entries(data.traces)) {
      if (samples.length) lanes.push(...this.#trace(arm, samples, data.openings[arm]));
    }
    if (error) lanes.push(make("p", "bad", `${error}.`));
    byId("lanes").replaceChildren(...lanes);
    byId("lanes").ariaBusy = !data.done;
    this.showTime(this.#time);
  }

  /** `style` gives a value's class, which is empty if it is not drawn, and its words. */
  #lane(label, changes, end, style) {
    const spans = changes.flatMap(([from, value], index) => {
      const [className, words] = style(value);
      if (!className) return [];
      const since = clock(Math.max(from, 0));
      const span = make("span", className, value === true ? since : `${words} from ${since}`);
      span.style.left = this.#percent(from);
      span.style.right = `calc(100% - ${this.#percent(changes[index + 1]?.[0] ?? end)})`;
      return [span];
    });
    return make("div", "lane", make("span", "label", ...label), make("div", "track", ...spans));
  }

  #trace(arm, samples, maxOpening) {
    const joints = samples[0].length - 2;
    const angles = samples.flatMap((sample) => sample.slice(1, -1));
    const [low, high] = [Math.min(...angles) - 0.1, Math.max(...angles) + 0.1];
    const points = (height) =>
      samples.map((each) => `${each[0] / this.#episode.duration},${1 - height(each)}`).join(" ");
    const plot = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", class: "track" });
    const [first, last] = [samples[0], samples.at(-1)].map(([t]) => t / this.#episode.duration);
    const opening = points((sample) => sample.at(-1) / maxOpening);
    plot.append(svg("polygon", { points: `${first},1 ${opening} ${last},1` }));
    const cells = Array.from({ length: joints + 1 }, () => make("output"));
    const legend = make("div", "legend");
    for (let joint = 1; joint <= joints; joint++) {
      const line = points((sample) => (sample[joint] - low) / (high - low));
      plot.append(svg("polyline", { points: line, class: `joint${joint}` }));
      legend.append(make("span", `joint${joint}`, `J${joint} `, cells[joint - 1]));
    }
    legend.append(make("span", "", "rad"), make("span", "", "gripper (grey) ", cells[joints]));
    this.#traces.push({ samples, cells });
    const label = make("span", "label", `${capitalized(arm)} arm`);
    return [make("div", "lane trace", label, plot), legend];
  }
}
