// The scene to lay out: a checklist, and outlines over the fixed camera's image.

import { byId, capitalised, listOrHide } from "./dom.js";

const PAINT = { golden: "gold", transparent: "white" };
const LABEL_SIZE = 1 / 36; // Of the width that is shown.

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

export function showScene({ status, overlay }) {
  const { places = [], objects = [], warnings = [] } = status ?? {};
  const row = (p, index) => [`${index + 1} ${p.name}`, p.advice, p.in_place ? "met" : "astray"];
  listOrHide("places", places.map(row));
  listOrHide("objects", places.length ? [] : objects);
  listOrHide("tracker-warnings", warnings.map(capitalised));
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
