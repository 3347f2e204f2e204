// The form in which the operator overrules a trial's verdict. It never drops a reason silently.

import { showRefusal } from "./answers.js";
import { byId } from "./dom.js";

const UNSENT = "Your reason is not saved. Choose a verdict for it, or delete it, and then go on.";

export class OverrideForm {
  #field = byId("reason");
  #episode = "";
  #verdict = "";
  /** The reason that is on its way, and the verdict that it is to replace. */
  #sent = null;

  /** `act` sends an action with a text, and resolves to whether it was taken. */
  constructor(act) {
    for (const button of byId("override").querySelectorAll("button[data-outcome]")) {
      button.addEventListener("click", async ({ detail }) => {
        if (detail > 1) return; // The first half of a double click was meant for another button.
        this.#sent = { reason: this.#reason, verdict: this.#verdict };
        if (!(await act(`override/${button.dataset.outcome}`, this.#reason))) this.#sent = null;
        else if (this.#verdict.includes(this.#reason)) this.#clear(); // It is there already.
      });
    }
    byId("ask-void").addEventListener("click", () => this.#askToVoid());
    byId("keep-trial").addEventListener("click", () => this.#showVoiding(false));
  }

  show(status, lost) {
    const episode = status?.state === "review" ? (status.trials?.episode ?? null) : null;
    this.#verdict = `${status?.outcome?.verdict} ${status?.outcome?.why} ${status?.last}`;
    // The request travels on a topic, so only the status tells that it has been stored.
    if (this.#sent && this.#sent.verdict !== this.#verdict) {
      if (this.#sent.reason === this.#reason) this.#clear();
      this.#sent = null;
    }
    if (episode !== this.#episode) {
      const dropped = `The review has ended, and this reason was not saved: ${this.#reason}`;
      if (this.#reason) showRefusal(dropped, Infinity);
      this.#clear();
    }
    this.#episode = episode;
    const isFinal = status?.outcome?.verdict === "void" && !status.actions.includes("override");
    byId("override").hidden = episode === null || (isFinal && !this.#reason);
    for (const button of byId("override").querySelectorAll("button")) {
      button.disabled = lost || !status?.actions.includes("override");
    }
  }

  focus() {
    this.#field.focus();
  }

  /** Says so, if leaving the review now would lose what has been typed. */
  holdsBack() {
    if (this.#reason) showRefusal(UNSENT);
    return Boolean(this.#reason);
  }

  get #reason() {
    return this.#field.value.trim();
  }

  #askToVoid() {
    if (this.#reason) return this.#showVoiding(true);
    showRefusal("Type why the trial is void first.");
    this.focus();
  }

  #showVoiding(shown) {
    byId("voiding").hidden = !shown;
    byId("choices").hidden = shown;
    if (shown) byId("keep-trial").focus();
  }

  #clear() {
    this.#field.value = "";
    this.#field.blur(); // Or the pedal would type.
    this.#showVoiding(false);
  }
}
