// The sounds, for an operator who is watching the arms. They follow the view and not the buttons,
// so that a gesture, a time limit or another tab is heard too.

import { isUnderWay } from "./session.js";

/** Each is a waveform, the seconds that a note lasts, and the notes in hertz. */
export const SOUNDS = {
  tick: ["sine", 0.08, [660]],
  start: ["sine", 0.35, [880]],
  keep: ["sine", 0.12, [523, 659, 784]],
  failure: ["triangle", 0.18, [349, 349]],
  discard: ["triangle", 0.16, [494, 392, 294]],
  stop: ["square", 0.14, [233, 175, 233, 175]],
};
const VOLUME = 0.25;
const GAP = 0.15; // Seconds between two sounds.
const HALTS = ["stopped", "faulted", "unknown", "lost"];

const audio = new AudioContext();
let freeAt = 0;
let before = null;

/** A browser plays nothing until the page has been clicked, or a key pressed. */
export const isMuted = () => audio.state !== "running";

function play(name) {
  if (isMuted()) return; // Or it would sound at the first click, long after its cause.
  const [type, seconds, notes] = SOUNDS[name];
  let at = Math.max(audio.currentTime, freeAt);
  for (const frequency of notes) {
    const note = new OscillatorNode(audio, { type, frequency });
    const envelope = new GainNode(audio, { gain: 0 });
    envelope.gain.setTargetAtTime(VOLUME, at, 0.005).setTargetAtTime(0, at + seconds - 0.04, 0.01);
    note.connect(envelope).connect(audio.destination);
    note.start(at);
    note.stop((at += seconds));
  }
  freeAt = at + GAP;
}

function soundOf({ fate, verdict }) {
  if (fate === "discarded" || fate === "lost") return "discard";
  return fate === "kept" && ["failure", "void"].includes(verdict) ? "failure" : "keep";
}

/** Sounds what has changed since the last call. `arms` is the banner's state. */
export function soundChanges(status, arms) {
  const was = before;
  before = { status, arms };
  if (!was) return;
  const isLeaving = arms === "unknown" && status?.state === "finished";
  if (HALTS.includes(arms) && !HALTS.includes(was.arms) && !isLeaving) play("stop");
  if (!status || !was.status) return;
  if (status.outcome && status.outcome.number !== was.status.outcome?.number) {
    play(soundOf(status.outcome));
  }
  if (status.countdown && status.countdown !== was.status.countdown) play("tick");
  if (isUnderWay(status) && !isUnderWay(was.status)) play("start");
}

for (const name of ["pointerdown", "pointerup", "keydown"]) {
  addEventListener(name, () => audio.resume(), true);
}
