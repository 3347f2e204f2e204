// The banner that says what the arms do.

import { byId, capitalised, list, write, writeOrHide } from "./dom.js";

export const isOver = (status) => ["finished", "failed"].includes(status?.state);

/** A page that hears nothing knows nothing. That is no alarm once the launch has said it ends. */
function whenLost({ banner, status }) {
  if (!isOver(status)) {
    const detail = "The arms may be moving, and STOP may not reach them. Use the emergency stop.";
    return { state: "lost", headline: "No connection", detail };
  }
  const detail =
    banner.state === "parked"
      ? "The arms were parked when the page last heard from them."
      : "The arms were not parked when the page last heard from them, so do not switch off.";
  const headline = status.state === "finished" ? "Finished" : "The launch has ended";
  return { state: "ended", headline, detail };
}

/** Returns the state that it shows. */
export function showBanner(view, lost) {
  const { state, headline, detail, cause = "", arms = {} } = lost ? whenLost(view) : view.banner;
  byId("arms").dataset.state = state;
  write(byId("arms-headline"), headline);
  write(byId("arms-detail"), detail);
  writeOrHide("cause", cause);
  list("each-arm", Object.entries(arms).map(([arm, word]) => [`${capitalised(arm)} `, word]));
  document.title = `${headline} \u00b7 InstructMove`;
  return state;
}
