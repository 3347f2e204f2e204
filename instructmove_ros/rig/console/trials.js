// The scene to lay out, and a trial's countdown, stages and review.

import { byId, list, write } from "./dom.js";

const PAINT = { golden: "gold", transparent: "white" };
const LABEL_SIZE = 1 / 45; // Of the width that is shown.

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function paint(color) {
  return PAINT[color] ?? (CSS.supports("color", color) ? color : "gray");
}

/** The footprint is filled with the object's colour, and the top is dashed above it. */
function drawPlace({ name, color, in_place }, { base, top, way }, index, size) {
  const group = shape("g", { class: in_place ? "met" : "" });
  if (!base.length || !top.length) return group;
  const posts = base.length === 4 ? [0, 1, 2, 3] : [6, 18];
  const [xs, ys] = [0, 1].map((axis) => base.map((point) => point[axis]));
  const label = { x: (Math.min(...xs) + Math.max(...xs)) / 2, y: Math.max(...ys) + size };
  group.append(
    shape("polygon", { points: base, class: "base", fill: paint(color) }),
    shape("polygon", { points: top, class: "top" }),
    ...posts.map((at) => shape("polyline", { points: [base[at], top[at]], class: "top" })),
    shape("text", { ...label, "font-size": size }, `${index + 1} ${in_place ? "" : name}`),
  );
  if (way.length) {
    const [cx, cy] = way[0];
    group.append(shape("polyline", { points: way }), shape("circle", { cx, cy, r: size / 5 }));
  }
  return group;
}

/** Each row is a name, its state, and the class that colours both. */
function checklist(id, rows) {
  return list(id, rows.map(([name]) => name)).map((item, index) => {
    const [, textContent, className] = rows[index];
    item.append(Object.assign(document.createElement("span"), { textContent }));
    return Object.assign(item, { className });
  });
}

export function showScene(status, overlay) {
  const { places = [], warnings = [] } = status ?? {};
  const row = (p, index) => [`${index + 1} ${p.name}`, p.advice, p.in_place ? "met" : "astray"];
  byId("scene").hidden = !checklist("places", places.map(row)).length;
  byId("scene-warnings").hidden = !list("tracker-warnings", warnings).length;
  document.body.classList.toggle("guiding", Boolean(places.length || status?.trials));
  for (const figure of byId("cameras").children) {
    const svg = figure.querySelector("svg");
    if (overlay?.camera !== figure.dataset.camera) {
      svg.replaceChildren();
      continue;
    }
    const size = overlay.crop[2] * LABEL_SIZE;
    svg.setAttribute("viewBox", overlay.crop.join(" "));
    svg.replaceChildren(...places.map((p, i) => drawPlace(p, overlay.outlines[i], i, size)));
  }
}

export function showTrials(status, lost) {
  const { number = 0, total = 0, stages = {} } = status?.trials ?? {};
  const countdown = status?.countdown;
  document.body.classList.toggle("trials", Boolean(status?.trials));
  byId("progress").hidden = !total;
  write(byId("number"), `${number} of ${total}`);
  byId("countdown").hidden = !countdown || lost;
  write(byId("countdown"), `Starting in ${countdown}`);

  // Until the trial is over, a stage that is not met may yet be.
  const over = !["running", "saving"].includes(status?.state);
  const labels = { true: "met", false: over ? "unmet" : "pending", null: "unknown" };
  const row = ([name, met]) => [name.replaceAll("_", " "), labels[met], labels[met]];
  byId("judging").hidden = !checklist("stages", Object.entries(stages).map(row)).length;

  const reviewing = status?.state === "review";
  if (!reviewing) byId("reason").value = "";
  byId("review").hidden = !reviewing;
  for (const button of byId("review").querySelectorAll("button")) {
    button.disabled = lost || !status?.actions.includes("override");
  }
}
