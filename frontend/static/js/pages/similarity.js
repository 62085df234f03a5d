// Stepping through a run's snapshots in similarity space.
import { request, withQuery } from "../lib/api.js";
import { delegate, one, toast } from "../lib/dom.js";
import { paced, showView } from "../lib/live.js";

const FRAME_MILLISECONDS = 600;
const PANEL_PIXELS = 200;

const button = one("#play");
const generations = () => one("#slider").dataset.generations.split(",").map(Number);
const place = () => Number(one("#slider").value);
const showSoon = paced(
  () => showView({ generation: generations()[place()] }),
  () => 100,
);

let playing = null;

function stop() {
  playing = null;
  button.textContent = "Play";
}

function go(to) {
  one("#slider").value = to;
  showSoon();
}

async function play() {
  const turn = Symbol();
  playing = turn;
  button.textContent = "Pause";
  let next = (place() + 1) % generations().length;
  let rest = Promise.resolve();
  for (; next < generations().length; next++) {
    // Asking ahead lets the server compute a frame while the one before is on show, so that none is skipped.
    const frame = withQuery(one("#chart-space").getAttribute("src"), { generation: generations()[next] });
    await Promise.all([request("GET", frame).catch((error) => playing === turn && fail(error)), rest]);
    if (playing !== turn) return;
    go(next);
    rest = new Promise((wake) => setTimeout(wake, FRAME_MILLISECONDS));
  }
  stop();
}

function fail(error) {
  stop();
  toast(error.message);
}

button.addEventListener("click", () => (playing ? stop() : play()));
delegate("input", "#slider", () => {
  stop();
  showSoon();
});
delegate("pointclick", "#chart-means", (_chart, { detail }) => {
  const distances = generations().map((generation) => Math.abs(generation - detail.x));
  stop();
  go(distances.indexOf(Math.min(...distances)));
});

const columns = Math.max(1, Math.floor(one("#space").clientWidth / PANEL_PIXELS));
if (columns < 4) showView({ columns });
