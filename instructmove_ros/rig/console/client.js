// The connections to the node. Each feed has a socket to itself and actions are plain requests,
// so STOP shares a queue with no image.

const RETRY_MS = 1000;
const ANSWER_MS = 8000; // Longer than the node's own deadline, whose answer says more.

/** A websocket that reopens by itself for as long as it is wanted. */
export class ReconnectingSocket {
  #url;
  #receive;
  #closed;
  #socket = null;
  #wanted = false;

  constructor(path, receive = () => {}, closed = () => {}) {
    this.#url = new URL(path, location.href).href.replace(/^http/, "ws");
    this.#receive = receive;
    this.#closed = closed;
    setInterval(() => this.#open(), RETRY_MS);
  }

  want(wanted) {
    if (wanted === this.#wanted) return;
    this.#wanted = wanted;
    if (wanted) return this.#open();
    this.#socket?.close();
    this.#socket = null;
  }

  send(text) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(text);
  }

  #open() {
    if (!this.#wanted || (this.#socket && this.#socket.readyState !== WebSocket.CLOSED)) return;
    const socket = (this.#socket = new WebSocket(this.#url));
    socket.onclose = this.#closed;
    socket.onmessage = async ({ data }) => {
      try {
        await this.#receive(data);
      } finally {
        // The node sends nothing more until it has this.
        if (socket === this.#socket) this.send("");
      }
    };
  }
}

/** Resolves to the service's answer, or to one that says why there is none. */
export async function call(action, body) {
  const path = action === "run" ? "instruction" : body === undefined ? `actions/${action}` : action;
  try {
    const response = await fetch(path, {
      method: "POST",
      body,
      priority: "high",
      signal: AbortSignal.timeout(ANSWER_MS),
    });
    return response.ok ? await response.json() : { success: false, message: await response.text() };
  } catch {
    return { success: false, message: "the page cannot reach the rig" };
  }
}
