// Stepping through a run's snapshots: with the slider, with Play, or by a click on a `timeline` chart.
import { request, withQuery } from "./api.js";
import { all, delegate, one, toast } from "./dom.js";
import { paced, showView } from "./live.js";

const FRAME_MILLISECONDS = 600;

/** @type {() => (number | null)[]} Generations. A last null is the run as it stands, which the page follows. */
const frames = () => JSON.parse(one("#slider").dataset.frames);
const place = () => Number(one("#slider").value);
const showSoon = paced(
  () => showView({ generation: frames()[place()] }),
  () => 100,
);

/** @type {symbol | null} */
let playing = null;

function stop() {
  playing = null;
  one("#play").textContent = "Play";
}

function go(/** @type {number} */ to) {
  one("#slider").value = to;
  showSoon();
}

async function play() {
  const turn = Symbol();
  playing = turn;
  one("#play").textContent = "Pause";
  let rest = Promise.resolve();
  for (let next = (place() + 1) % frames().length; next < frames().length; next++) {
    // Asking ahead lets the server compute a frame while the one before is on show, so that none is skipped.
    const frame = withQuery(all("evo-chart")[0].getAttribute("src"), { generation: frames()[next] });
    await Promise.all([request("GET", frame).catch((error) => playing === turn && fail(error)), rest]);
    if (playing !== turn) return;
    go(next);
    rest = new Promise((wake) => setTimeout(wake, FRAME_MILLISECONDS));
  }
  stop();
}

function fail(/** @type {Error} */ error) {
  stop();
  toast(error.message);
}

delegate("click", "#play", () => (playing ? stop() : play()));
delegate("input", "#slider", () => {
  stop();
  showSoon();
});
delegate("pointclick", "evo-chart.timeline", (chart, { detail }) => {
  const now = chart.figure.data[0].x.at(-1);
  const distances = frames().map((generation) => Math.abs((generation ?? now) - detail.x));
  stop();
  go(distances.indexOf(Math.min(...distances)));
});
// New snapshots lengthen the slider, and a page that follows the run stays at its end.
document.addEventListener("refreshed", () => {
  const slider = one("#slider:not(:active)");
  if (slider && !playing && !new URLSearchParams(location.search).has("generation"))
    slider.value = slider.max;
});
