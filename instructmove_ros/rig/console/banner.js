// The banner that says what the arms do.

import { byId, capitalised, list, write, writeOrHide } from "./dom.js";

const ENDINGS = { finished: "Finished", failed: "The launch has ended" };

export const isOver = (status) => status?.state in ENDINGS;

/** A page that hears nothing knows nothing. That is no alarm if the launch has said that it ends,
 * or if the node has closed the connection while the arms were still. */
function whenLost({ banner, status }, closedInOrder) {
  const wereStill = ["holding", "stopped", "parked"].includes(banner.state);
  if (!isOver(status) && !(closedInOrder && wereStill)) {
    const detail = "The arms may be moving, and STOP may not reach them. Use the emergency stop.";
    return { state: "lost", headline: "No connection", detail };
  }
  const detail =
    banner.state === "parked"
      ? "The arms were parked when the page last heard from them."
      : "The arms were not parked when the page last heard from them, so do not switch off.";
  const headline = ENDINGS[status?.state] ?? "Disconnected";
  return { state: "ended", headline, detail };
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
