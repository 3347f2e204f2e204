// The banner that says what the arms do.

import { byId, capitalised, list, write, writeOrHide } from "./dom.js";

const ENDINGS = { finished: "Finished", failed: "The launch has ended" };

export const isOver = (status) => status?.state in ENDINGS;

/** A page that hears nothing knows nothing. That is an alarm, unless the end was to be expected. */
function whenLost({ banner, status }, closedInOrder) {
  const wereStill = ["holding", "stopped", "parked"].includes(banner.state);
  const expected = closedInOrder ? wereStill || isOver(status) : wereStill && isOver(status);
  if (!expected) {
    const detail = "The robot may be moving, and STOP may not reach it. Use the emergency stop.";
    return { state: "lost", headline: "No connection", detail };
  }
  if (banner.state === "parked") {
    return { ...banner, cause: "", detail: `${banner.detail} This page is no longer connected.` };
  }
  const detail = "The robot was not parked when last heard, so do not switch off.";
  return { state: "ended", headline: ENDINGS[status?.state] ?? "Disconnected", detail };
}

/** Returns the state that it shows. */
export function showBanner(view, lost, closedInOrder) {
  const banner = lost ? whenLost(view, closedInOrder) : view.banner;
  const { state, headline, detail, cause = "", arms = {} } = banner;
  byId("arms").dataset.state = state;
  write(byId("arms-headline"), headline);
  write(byId("arms-detail"), detail);
  writeOrHide("cause", cause);
  list("each-arm", Object.entries(arms).map(([arm, word]) => [`${capitalised(arm)} `, word]));
  document.title = `${headline} \u00b7 InstructMove`;
  return state;
}
