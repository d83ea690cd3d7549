// The counter: scanning a code, and keeping its price true to the amount.

import { find } from "./find.js";

const SCAN_PAUSE_MS = 150;

/** A hand scanner only types, and so needs nothing but a field that takes what comes next. @param {HTMLFormElement} form */
export function scanCodes(form) {
  const code = find("#code", HTMLInputElement);
  const start = find("#use-camera", HTMLButtonElement);
  const video = find("#camera", HTMLVideoElement);
  code.select();
  /** @type {(new (options: {formats: string[]}) => {detect(from: HTMLVideoElement): Promise<{rawValue: string}[]>}) | undefined} */
  const Detector = Reflect.get(window, "BarcodeDetector");
  if (!Detector || !navigator.mediaDevices) return;
  start.hidden = false;
  start.addEventListener("click", async () => {
    start.hidden = true;
    /** @type {MediaStream | undefined} */
    let stream;
    try {
      const detector = new Detector({ formats: ["qr_code"] });
      stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment" } });
      Object.assign(video, { srcObject: stream, hidden: false });
      await video.play();
      let seen = await detector.detect(video);
      while (!seen[0]) {
        await new Promise((resume) => setTimeout(resume, SCAN_PAUSE_MS));
        seen = await detector.detect(video);
      }
      code.value = seen[0].rawValue;
      form.requestSubmit();
    } catch {
      find("#camera-error", HTMLElement).hidden = false;
      start.hidden = false;
    } finally {
      video.hidden = true;
      for (const track of stream?.getTracks() ?? []) track.stop();
    }
  });
}

/** A price that is not that of the amount in the field must not be redeemed. @param {HTMLFormElement} form */
export function hideWhileAmountDiffers(form) {
  const amount = find("#amount", HTMLInputElement);
  amount.addEventListener("input", () => {
    form.hidden = amount.value !== form.dataset.forAmount;
  });
}
