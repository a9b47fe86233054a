// Fetches a clip or a bundle that the camera encodes as it sends, which on a small board takes minutes.

import { poll } from "./page.js";
import { api, request } from "./requests.js";

const BUSY = 503;

/** Gives a blob's address and the file's name. `onState` gets words on the progress. `signal` stops the camera too. */
export async function prepared(path, signal, onState) {
  const job = Math.random().toString(36).slice(2);
  const watching = new AbortController();
  onState("starting");
  poll(watching.signal, 1000, async () => {
    const { done } = await api(`progress?job=${job}`);
    if (done !== null && !watching.signal.aborted) onState(`${Math.round(100 * done)}%`);
  });
  try {
    const response = await whenFree(`${path}?job=${job}`, signal, onState);
    const blob = await response.blob().catch(() => {
      throw new Error("It broke off. Try again.");
    });
    const name = /filename="?([^";]+)/.exec(response.headers.get("Content-Disposition"))?.[1];
    return { address: URL.createObjectURL(blob), name };
  } finally {
    watching.abort();
  }
}

async function whenFree(path, signal, onState) {
  for (;;) {
    try {
      return await request(path, "GET", undefined, signal);
    } catch (error) {
      if (error.status !== BUSY) throw error;
      onState("waiting for other clips");
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
}
