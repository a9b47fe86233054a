// The live picture. The next one is asked for only when the last has arrived, so a slow link never lags.

import { poll, request } from "./page.js";

export function showPictures(canvas, signal, intervalMs) {
  const notice = canvas.parentElement.querySelector(".no-picture");
  let shown = "";

  async function showNext() {
    const response = await request(`api/picture?after=${shown}`);
    if (response.status === 200) {
      const picture = await createImageBitmap(await response.blob());
      Object.assign(canvas, { width: picture.width, height: picture.height });
      canvas.parentElement.style.setProperty("--aspect", picture.width / picture.height);
      canvas.getContext("2d").drawImage(picture, 0, 0);
      picture.close();
      shown = response.headers.get("X-Picture");
    }
    notice.hidden = true;
    return Number(response.headers.get("X-Step-Ms"));
  }

  poll(signal, intervalMs, showNext, (error) => {
    Object.assign(notice, { hidden: false, textContent: error.message });
  });
}
