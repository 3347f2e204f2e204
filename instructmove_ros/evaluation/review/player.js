// Plays a recording's cameras together. It holds only the few seconds around the present.

import { byId, capitalized, clock, make, parsed, request, spaced } from "./common.js";

const AHEAD = 2; // Seconds.
const FRAME = 1 / 15;
const SPEEDS = [1, 2, 4, 0.25, 0.5];
// The corners of a box that differ in one coordinate.
const EDGES = [0, 1, 2, 3, 4, 5, 6, 7].flatMap((a) =>
  [1, 2, 4].filter((bit) => !(a & bit)).map((bit) => [a, a | bit]),
);

async function fetchSecond(path, query) {
  try {
    const data = await request(path, query);
    let offset = 4 + new DataView(data).getUint32(0);
    const second = parsed(data.slice(4, offset));
    for (const frame of second.frames) frame.jpeg = data.slice(offset, (offset += frame.size));
    return second;
  } catch (error) {
    return { frames: [], end: null, error: error.message };
  }
}

/** One camera's picture, with the tracker's boxes over it. */
class View {
  #wanted = null;
  #drawing = false;

  constructor(camera) {
    this.camera = camera;
    this.canvas = make("canvas");
    this.element = make("figure", "", this.canvas, make("figcaption", "", spaced(camera)));
    this.element.title = "Click to enlarge";
    this.element.onclick = () => byId("cameras").prepend(this.element);
    new ResizeObserver(() => this.#wanted && this.#redraw({ ...this.#wanted })).observe(this.canvas);
  }

  show(frame, objects) {
    const isShown = frame === this.#wanted?.frame && objects === this.#wanted?.objects;
    if (!isShown) this.#redraw({ frame, objects });
  }

  async #redraw(wanted) {
    this.#wanted = wanted;
    if (this.#drawing) return;
    this.#drawing = true;
    for (let drawn; drawn !== this.#wanted; ) await this.#draw((drawn = this.#wanted));
    this.#drawing = false;
  }

  async #draw({ frame, objects }) {
    const { canvas } = this;
    const image = frame && (await createImageBitmap(new Blob([frame.jpeg])).catch(() => null));
    const context = canvas.getContext("2d");
    canvas.dataset.time = image ? frame.time.toFixed(2) : "";
    if (!image) return context.clearRect(0, 0, canvas.width, canvas.height);
    // A small image is enlarged, so that the lines on it stay sharp.
    const scale = Math.max(1, Math.floor(640 / image.width));
    if (canvas.width !== image.width * scale) canvas.width = image.width * scale;
    if (canvas.height !== image.height * scale) canvas.height = image.height * scale;
    context.drawImage(image, 0, 0, canvas.width, canvas.height);
    image.close();
    for (const [id, corners] of Object.entries(objects ? frame.boxes : {})) {
      drawBox(context, corners.map(([x, y]) => [x * scale, y * scale]), objects[id]);
    }
  }
}

function drawBox(context, corners, { label, named }) {
  const { width, height, clientWidth, clientHeight } = context.canvas;
  const unit = Math.max(width / clientWidth, height / clientHeight); // One pixel of the screen.
  const color = named ? "#ffe14d" : "#6cc4ff";
  context.beginPath();
  for (const [a, b] of EDGES) {
    context.moveTo(...corners[a]);
    context.lineTo(...corners[b]);
  }
  Object.assign(context, { strokeStyle: color, lineWidth: (named ? 2 : 1.2) * unit });
  context.stroke();
  const [x, y] = corners.reduce((top, corner) => (corner[1] < top[1] ? corner : top));
  const font = `600 ${12 * unit}px system-ui, sans-serif`;
  Object.assign(context, { font, textAlign: "center", fillStyle: color, lineJoin: "round" });
  Object.assign(context, { strokeStyle: "#000", lineWidth: 3 * unit });
  context.strokeText(label, x, y - 4 * unit);
  context.fillText(label, x, y - 4 * unit);
}

export class Player {
  time = 0;
  #source = null;
  #views = [];
  #playing = false;
  #speed = 1;
  #boxes = true;
  #ticked = null;
  #scheduled = false;
  #onTime;

  constructor(onTime = () => {}) {
    this.#onTime = onTime;
    byId("play").onclick = () => this.toggle();
    byId("speed").onclick = () => this.#nextSpeed();
    byId("seek").oninput = (event) => this.seek(event.target.valueAsNumber);
    this.keys = {
      " ": () => this.toggle(),
      ArrowLeft: () => this.seek(this.time - 1),
      ArrowRight: () => this.seek(this.time + 1),
      ",": () => this.#step(-FRAME),
      ".": () => this.#step(FRAME),
      Home: () => this.seek(0),
      End: () => this.seek(Infinity),
      p: () => this.#nextSpeed(),
    };
  }

  /** `length` is that of the slider. The recording may turn out to end sooner. */
  open({ path, query, cameras, length, objects = null }) {
    const order = [...byId("cameras").children].map((figure) => figure.textContent);
    const place = (camera) => order.indexOf(spaced(camera));
    this.#views = cameras.toSorted((a, b) => place(a) - place(b)).map((name) => new View(name));
    byId("cameras").replaceChildren(...this.#views.map((view) => view.element));
    this.#source = { path, query, length, objects, end: length, seconds: new Map(), busy: false };
    byId("seek").max = length;
    byId("player").hidden = false;
    byId("unplayable").hidden = true;
    this.#playing = true;
    this.seek(0);
  }

  /** Stops playing. With a reason, shows that in place of the pictures. */
  close(reason = "") {
    this.#source = null;
    for (const view of this.#views) view.show(null);
    if (!reason) return;
    byId("player").hidden = true;
    Object.assign(byId("unplayable"), { hidden: false, textContent: `${reason}.` });
  }

  toggle() {
    this.#playing = !this.#playing;
    this.seek(this.#playing && this.time >= this.#source?.end ? 0 : this.time);
  }

  toggleBoxes() {
    this.#boxes = !this.#boxes;
    this.#schedule();
    return this.#boxes;
  }

  seek(time) {
    this.time = Math.max(0, Math.min(time, this.#source?.end ?? 0));
    this.#ticked = null;
    this.#schedule();
  }

  #step(seconds) {
    this.#playing = false;
    this.seek(this.time + seconds);
  }

  #nextSpeed() {
    this.#speed = SPEEDS[(SPEEDS.indexOf(this.#speed) + 1) % SPEEDS.length];
    byId("speed").firstChild.textContent = `${this.#speed}× `;
  }

  #schedule() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    requestAnimationFrame((now) => this.#tick(now));
  }

  #tick(now) {
    this.#scheduled = false;
    const source = this.#source;
    if (!source) return;
    const isLoaded = source.seconds.has(Math.floor(this.time));
    if (this.#playing && isLoaded && this.#ticked !== null) {
      this.time += Math.min((now - this.#ticked) / 1000, 0.2) * this.#speed;
    }
    this.#ticked = now;
    if (this.time >= source.end) [this.time, this.#playing] = [source.end, false];
    this.#show(source);
    this.#load(source);
    if (this.#playing) this.#schedule();
  }

  #show(source) {
    const number = Math.floor(this.time);
    const second = source.seconds.get(number);
    const frames = [...(source.seconds.get(number - 1)?.frames ?? []), ...(second?.frames ?? [])];
    for (const view of second ? this.#views : []) {
      const own = frames.filter((frame) => frame.camera === view.camera);
      const frame = own.findLast((each) => each.time <= this.time + 0.01) ?? own[0];
      view.show(second.error ? null : frame, this.#boxes ? source.objects : null);
    }
    const lacking = second && !frames.length ? "there are no images here" : "";
    const notice = second?.error ?? capitalized(lacking);
    const texts = { notice: notice && `${notice}.`, time: clock(this.time) };
    for (const [id, text] of Object.entries(texts)) {
      if (byId(id).textContent !== text) byId(id).textContent = text;
    }
    const label = this.#playing ? "Pause " : this.time >= source.end ? "Replay " : "Play ";
    if (byId("play").firstChild.data !== label) byId("play").firstChild.data = label;
    byId("seek").value = this.time;
    this.#onTime(this.time);
  }

  async #load(source) {
    const now = Math.floor(this.time);
    for (const number of source.seconds.keys()) {
      if (Math.abs(number - now) > AHEAD + 1) source.seconds.delete(number);
    }
    const wanted = [now, ...Array.from({ length: AHEAD }, (_, n) => now + n + 1), now - 1];
    const number = wanted.find((n) => n >= 0 && n <= source.end && !source.seconds.has(n));
    if (source.busy || number === undefined) return;
    source.busy = true;
    const second = await fetchSecond(`${source.path}/${number}`, source.query);
    source.seconds.set(number, second);
    source.end = second.end ?? source.end;
    source.busy = false;
    this.#schedule();
  }
}
