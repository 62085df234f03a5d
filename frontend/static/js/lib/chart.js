// <evo-chart src="…"> draws a figure from the API and offers it as SVG, PNG and CSV.
// In reports, `src` and `csv` are data URLs of gzipped files instead.
// Charts with the same `link` share their x zoom, which is kept in the page's address.
// It emits `pointclick`, whose detail is Plotly's point.
import { ApiError, REFRESH, request, withQuery } from "./api.js";
import { all, element, one, saveFile } from "./dom.js";
import { paced } from "./live.js";
import { isDark } from "./theme.js";

const POINTS_PER_LINE = 1500;
const RECENT_UPDATES = 50;
// Events bring only points. The marks of target changes and the like come with the figure.
const EXTENDED_MILLISECONDS = 10000;
const TEXT_INSET_PIXELS = 115;
const LETTER_PIXELS = 7;
const TALLEST_LEGEND_PIXELS = 400;
const CONFIG = { displayModeBar: false, showSendToCloud: false, doubleClick: "reset", showTips: false };

/** @type {Promise<unknown> | null} */
let plotlyLoaded = "Plotly" in window ? Promise.resolve() : null;
export function loadPlotly() {
  plotlyLoaded ??= new Promise((onload, onerror) => {
    document.head.append(
      element("script", { src: document.documentElement.dataset.plotly, onload, onerror }),
    );
  });
  return plotlyLoaded;
}

function unpacked(/** @type {string} */ dataUrl) {
  const bytes = Uint8Array.from(atob(dataUrl.split(",")[1]), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

/** Figures come in their print style; on screen they take the theme's colours. */
function themed(/** @type {any} */ template) {
  const layout = { ...template?.layout, paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)" };
  layout.hoverlabel = {
    ...layout.hoverlabel,
    bgcolor: isDark() ? "#1f2835" : "#fff",
    font: { color: isDark() ? "#e4e9f0" : "#1c2430" },
  };
  if (isDark()) {
    layout.font = { ...layout.font, color: "#d5dce6" };
    for (const axis of ["xaxis", "yaxis"])
      layout[axis] = { ...layout[axis], gridcolor: "#27313e", linecolor: "#66758a" };
  }
  return { layout };
}

/** @type {(words: string | undefined, width: number) => string | undefined} Plotly cuts off long text. */
function wrapped(words, width) {
  const letters = Math.floor((width - TEXT_INSET_PIXELS) / LETTER_PIXELS);
  if (!words || words.length <= letters || letters < 10 || words.includes("<br>")) return words;
  const line = new RegExp(`\\S.{0,${letters - 1}}(?=\\s|$)|(?:&\\w+;|\\S){1,${letters}}`, "gu");
  return words.match(line)?.join("<br>");
}

/** @type {(trace: any) => any} A line of one point would be invisible. */
const withLonePoint = (trace) =>
  trace.mode === "lines" && trace.x?.length === 1 && trace.line?.width
    ? { ...trace, mode: "lines+markers" }
    : trace;

function linkedZoom(/** @type {string | null} */ link) {
  const range = new URLSearchParams(location.search).get(`zoom-${link}`)?.split("_").map(Number);
  return range?.length === 2 && range.every(Number.isFinite) ? range : null;
}

/** Charts out of sight get their first picture one by one, after those that the reader is waiting for. */
function drawNextOutOfSight() {
  const blank = all("evo-chart:not([state])");
  if (!blank.some((chart) => chart.visible || !chart.stale)) blank[0]?.fetchSoon();
}

class Chart extends HTMLElement {
  static observedAttributes = ["src"];
  plot = element("div", { class: "plot" });
  message = element("p", { class: "chart-message" }, element("span", { class: "spinner" }));
  csv = element(
    "a",
    { class: "button quiet small", download: true, onclick: this.saveNumbers.bind(this) },
    "CSV",
  );
  unzoom = element(
    "button",
    { type: "button", class: "small", hidden: true, onclick: () => this.setZoom(null) },
    "Reset zoom",
  );
  /** @type {any} */
  figure = null;
  /** @type {number[] | null} */
  zoom = null;
  width = 0;
  visible = false;
  stale = true;
  /** @type {{layer: number | null, series: Record<string, number[]>}[]} */
  updates = [];
  fetchSoon = paced(() => this.load().finally(() => setTimeout(drawNextOutOfSight, 30)));
  loadedAt = 0;
  lastAddress = "";
  /** Points that events have added since the figure was fetched. */
  appended = 0;
  drawSoon = paced(() => this.draw());

  connectedCallback() {
    if (this.contains(this.plot)) return;
    const title = one("h2", this).textContent;
    const image = (/** @type {string} */ format) =>
      element(
        "button",
        { type: "button", class: "quiet small", onclick: () => this.save(format) },
        format.toUpperCase(),
      );
    one("header", this).append(
      element(
        "div",
        { class: "downloads", role: "group", "aria-label": `Download ${title}` },
        this.unzoom,
        image("svg"),
        image("png"),
        this.csv,
      ),
    );
    Object.assign(this.plot, { role: "img", ariaLabel: `${title}. The CSV download has its numbers.` });
    this.append(this.plot, this.message);
    this.zoom = this.hasAttribute("link") ? linkedZoom(this.getAttribute("link")) : null;
    loadPlotly();
    // Charts out of sight are drawn once; they catch up when scrolled to.
    new IntersectionObserver(
      (entries) => {
        this.visible = entries[entries.length - 1].isIntersecting;
        if (this.stale) this.reload();
        setTimeout(drawNextOutOfSight, 30);
      },
      { rootMargin: "200px" },
    ).observe(this);
    new ResizeObserver(() => this.figure && this.plot.clientWidth !== this.width && this.draw()).observe(
      this.plot,
    );
  }

  /** @type {(name: string, before: string | null) => void} */
  attributeChangedCallback(_name, before) {
    if (before !== null) this.reload();
  }

  reload() {
    this.stale = true;
    if (this.visible || (!this.figure && this.hasAttribute("state"))) this.fetchSoon();
  }

  /** Take a `series` event. It is kept for a while, as a figure on its way may be older. */
  extend(/** @type {Chart["updates"][0]} */ update) {
    this.updates = [...this.updates.slice(-RECENT_UPDATES), update];
    if (!this.figure) this.reload();
    else if (!this.visible) this.stale = true;
    else if (this.applyUpdates()) this.drawSoon();
  }

  /** Whether events keep this chart current, so that a refresh of the page need not fetch it. */
  get isExtended() {
    const layers = this.figure?.data.map((/** @type {any} */ { meta }) => meta?.measure && meta.layer);
    if (!this.appended || this.stale || layers.includes(undefined)) return false;
    const lacksLayer =
      layers.some(Number.isInteger) && this.updates.some(({ layer }) => layer && !layers.includes(layer));
    return (
      !lacksLayer &&
      this.appended < POINTS_PER_LINE &&
      performance.now() < this.loadedAt + EXTENDED_MILLISECONDS
    );
  }

  applyUpdates() {
    let grown = 0;
    for (const trace of this.figure.data) {
      if (!trace.meta?.measure) continue;
      for (const { series } of this.updates.filter(({ layer }) => layer === trace.meta.layer)) {
        const values = series[trace.meta.measure] ?? [];
        const places = [...values.keys()].filter(
          (at) => values[at] !== null && series.generation[at] > trace.x.at(-1),
        );
        // New arrays, or Plotly would not notice the change.
        trace.x = [...trace.x, ...places.map((at) => series.generation[at])];
        trace.y = [...trace.y, ...places.map((at) => values[at])];
        grown = Math.max(grown, places.length);
      }
    }
    this.appended += grown;
    return grown > 0;
  }

  async load() {
    this.stale = false;
    const source = this.getAttribute("src") ?? "";
    const embedded = this.hasAttribute("csv");
    const address = withQuery(source, {
      points: POINTS_PER_LINE,
      x_min: this.zoom?.[0],
      x_max: this.zoom?.[1],
    });
    const headers = address === this.lastAddress ? REFRESH : {};
    this.lastAddress = address;
    try {
      const [figure] = await Promise.all([
        embedded ? unpacked(source).json() : request("GET", address, undefined, headers),
        loadPlotly(),
      ]);
      if (!figure.data.length)
        return this.say("empty", figure.layout.meta?.empty ?? "Nothing has been measured yet.");
      this.csv.href = embedded ? "#" : withQuery(source, { format: "csv" });
      Object.assign(this, { figure, loadedAt: performance.now(), appended: 0 });
      this.applyUpdates();
      await this.draw();
      this.setAttribute("state", "ready");
    } catch (error) {
      // A passing outage leaves the last picture in place.
      const status = error instanceof ApiError ? error.status : null;
      if (this.figure && [0, 401, 502, 503, 504].some((passing) => passing === status)) return;
      const words = error instanceof Error ? error.message : "The plotting library did not load.";
      this.say(status === 404 ? "empty" : "error", words);
    }
  }

  /** @type {(state: string, words: string) => void} */
  say(state, words) {
    this.setAttribute("state", state);
    this.message.textContent = words;
  }

  layout() {
    const layout = structuredClone(this.figure.layout);
    if (this.zoom) layout.xaxis = { ...layout.xaxis, range: [...this.zoom], autorange: false };
    return layout;
  }

  async draw() {
    const first = !this.plot.on;
    const layout = this.layout();
    if (layout.height) this.plot.style.height = `${layout.height}px`;
    this.width = this.plot.clientWidth;
    this.unzoom.hidden = !this.zoom;
    // `uirevision` keeps the reader's y zoom and hidden lines through live updates.
    const revision = this.getAttribute("src");
    Object.assign(layout, {
      template: themed(layout.template),
      width: this.width,
      height: this.plot.clientHeight,
      uirevision: revision,
    });
    layout.xaxis = { ...layout.xaxis, uirevision: `${revision} ${this.zoom}` };
    layout.yaxis = { ...layout.yaxis, uirevision: `${revision} ${Boolean(this.zoom)}` };
    const onTop = !layout.height && layout.legend?.orientation !== "v";
    if (onTop) layout.legend = { ...layout.legend, maxheight: TALLEST_LEGEND_PIXELS };
    if (layout.xaxis.title?.text) layout.xaxis.title.text = wrapped(layout.xaxis.title.text, this.width);
    const traces = this.figure.data.map((/** @type {any} */ trace) => ({
      ...withLonePoint(trace),
      name: wrapped(trace.name, this.width),
    }));
    await Plotly.react(this.plot, traces, layout, CONFIG);
    if (onTop) await this.makeRoomForLegend();
    if (!first) return;
    this.plot.on("plotly_relayout", (/** @type {Record<string, number>} */ change) => {
      if ("xaxis.range[0]" in change) this.setZoom([change["xaxis.range[0]"], change["xaxis.range[1]"]]);
    });
    this.plot.on("plotly_doubleclick", () => this.setZoom(null));
    this.plot.on("plotly_click", (/** @type {{points: unknown[]}} */ { points }) =>
      this.dispatchEvent(new CustomEvent("pointclick", { detail: points[0], bubbles: true })),
    );
  }

  /** A legend of many rows must not take its room from the plot. */
  async makeRoomForLegend() {
    const height = Number(one(".legend .bg", this.plot)?.getAttribute("height") ?? 0);
    this.plot.style.setProperty("--legend", `${height > 50 ? Math.round(height) - 30 : 0}px`);
    if (this.plot.layout.height !== this.plot.clientHeight)
      await Plotly.relayout(this.plot, { height: this.plot.clientHeight });
  }

  setZoom(/** @type {number[] | null} */ range) {
    const zoom = range?.map((end) => Number(end.toPrecision(12))) ?? null;
    const link = this.getAttribute("link");
    if (link) history.replaceState(null, "", withQuery(location.href, { [`zoom-${link}`]: zoom?.join("_") }));
    for (const chart of link ? all(`evo-chart[link="${link}"]`) : [this]) {
      chart.zoom = zoom;
      chart.reload();
    }
  }

  /** Always in the print style, with the lines that the reader has left visible. */
  async save(/** @type {string} */ format) {
    const size = { width: Math.max(this.width, 720), height: Math.max(this.plot.clientHeight, 400) };
    const image = await Plotly.toImage(
      { data: this.plot.data, layout: this.layout() },
      { format, ...size, scale: format === "png" ? 3 : 1 },
    );
    saveFile(this.filename(format), image);
  }

  async saveNumbers(/** @type {Event} */ event) {
    const packed = this.getAttribute("csv");
    if (!packed) return;
    event.preventDefault();
    saveFile(this.filename("csv"), await unpacked(packed).blob());
  }

  filename(/** @type {string} */ format) {
    return `${one("h2", this).textContent.trim().toLowerCase().replace(/\W+/g, "-")}.${format}`;
  }
}

customElements.define("evo-chart", Chart);
document.addEventListener("themechange", () => {
  for (const chart of all("evo-chart")) if (chart.figure) chart.draw();
});
